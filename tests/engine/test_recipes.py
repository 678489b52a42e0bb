import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import transfer_lib as tl
from tests import tiny
from tests.attacks.by_hand import IMAGES, LABELS, MODEL, attack
from transfer_lib.engine.budget import fit, planned_passes
from transfer_lib.registry import recipe_for


@pytest.mark.parametrize(
    ("joined", "why"),
    [
        ("logit+fia", "both set the objective"),
        ("fgsm+mi", "always takes 1 step"),
        ("noise+dim", "takes no steps"),
        ("mi+mi", "twice"),
        ("dim+mii", "Did you mean 'mi'"),
        ("", "Unknown method"),
    ],
)
def test_a_recipe_that_cannot_work_says_why(joined, why):
    with pytest.raises(tl.InputError, match=why):
        recipe_for(joined)


def test_a_part_that_two_methods_share_runs_once():
    assert torch.equal(attack("mi+ni"), attack("ni"))


def test_ids_and_records_join_alike():
    assert torch.equal(attack(" DIM + mi"), attack(tl.method("dim") + tl.method("mi")))


@given(
    joined=st.sampled_from(["mi", "vmi", "fia", "sim", "sim+vmi", "dim+tim+sim+ni", "logit"]),
    budget=st.integers(0, 2000),
    surrogates=st.integers(1, 3),
)
def test_a_budget_leaves_less_than_a_step_unspent(joined, budget, surrogates):
    fitted = fit(recipe_for(joined), surrogates, None, budget, ())
    assert fitted.steps == 1 or planned_passes(fitted.recipe, fitted.steps, surrogates) <= budget
    assert planned_passes(fitted.recipe, fitted.steps + 1, surrogates) > budget
    assert fitted.steps * fitted.step_share >= 1 - 1e-9


def test_a_budget_lowers_samples_before_steps_unless_the_user_set_them():
    free, pinned = (tl.record_of(attack("sim", budget=30, **each)) for each in ({}, {"scales": 5}))
    assert (free["steps"], free["settings"]["scales"], free["passes"]) == (10, 3, 30)
    assert (pinned["steps"], pinned["settings"]["scales"], pinned["passes"]) == (6, 5, 30)


def test_cost_counts_every_copy_and_surrogate():
    assert tl.record_of(attack("sim+mi", [MODEL, MODEL], steps=2))["passes"] == 2 * 5 * 2


@pytest.mark.parametrize(
    ("options", "hint"),
    [
        ({"steps": 3, "budget": 3}, "not both"),
        ({"steps": 0}, "1 or more"),
        ({"steps": 2.5}, "whole number"),
        ({"budget": -1}, "number of passes"),
        ({"step_size": 2}, "2/255"),
        ({"probability": 2}, "from 0 to 1"),
        ({"decay": "high"}, "must be a number"),
        ({"seed": 0.5}, "whole number"),
        ({"precision": "fp16"}, "bfloat16, float32"),
        ({"device": "gpu"}, "'cpu' or 'cuda'"),
        ({"batch_size": 0}, "1 or more"),
        ({"images": IMAGES[0]}, r"image\[None\]"),
        ({"images": IMAGES.permute(0, 2, 3, 1)}, "channels first"),
        ({"images": IMAGES * 255}, "Divide them by 255"),
        ({"images": IMAGES.numpy()}, "torch tensor"),
        ({"images": IMAGES[:0]}, "no images"),
        ({"images": IMAGES * torch.nan}, "NaN"),
        ({"labels": LABELS[:3]}, "one per image"),
        ({"labels": LABELS.float()}, "whole class numbers"),
        ({"labels": 3}, "use target="),
        ({"target": -1}, "cannot be negative"),
        ({"model": []}, "empty"),
    ],
)
def test_bad_input_names_the_cause_and_the_fix(options, hint):
    with pytest.raises(tl.InputError, match=hint):
        attack("dim+mi", **options)


def test_without_labels_the_surrogate_s_answers_stand_in():
    unlabelled = attack("mi", labels=None)
    assert torch.equal(unlabelled, attack("mi"))
    assert tl.record_of(unlabelled)["labels"] == "predicted"


@pytest.mark.parametrize("size", [(1, 1), (5, 3), (96, 40)])
@pytest.mark.parametrize("classes", [2, 3000])
def test_any_image_size_and_class_count(size, classes):
    model, images = tiny.smooth(classes=classes), tiny.images(2, size)
    adversarial = attack("dim+tim+sim+ni", model, None, images, steps=2)
    assert adversarial.shape == images.shape
    assert not torch.equal(adversarial, images)
