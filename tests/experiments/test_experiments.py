from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.fft import dctn

import transfer_lib as tl
from tests import tiny
from tests.attacks.by_hand import EPS, IMAGES, LABELS, MODEL, TARGETS, attack
from transfer_lib.data import samples
from transfer_lib.data.imageset import as_image_set
from transfer_lib.experiments import (
    ablation,
    batch_norm,
    distillation,
    domains,
    families,
    frequencies,
    many_steps,
    mistakes,
    sources,
    stealth,
    theory,
    vanishing,
)
from transfer_lib.experiments._study import Study
from transfer_lib.experiments._watching import Watch, WatchGradient, WatchViews

SMALL = {"repeats": 2, "patches": 60, "epochs": 1}


def points(experiment, *models, labels=LABELS):
    photos = replace(as_image_set(IMAGES, labels), targets=TARGETS)
    found = experiment(Study(photos, [*map(tl.load_model, models)], EPS, 0, "float32"))
    return {point[:3]: point.estimate.value for point in found}


def test_watching_changes_nothing():
    watch = Watch(lambda _, batch: batch.adversarial)
    recipe = (
        tl.method("dim") + tl.method("mi") + WatchViews() + WatchGradient(lambda g, _: g) + watch
    )
    assert torch.equal(attack(recipe, batch_size=2), attack("dim+mi", batch_size=2))
    assert torch.equal(watch.by_step()[0], IMAGES)


def test_on_a_linear_model_only_the_cross_entropy_s_gradient_vanishes():
    model = tiny.linear()
    model[1].weight.data *= 5
    model[1].bias.data -= model(IMAGES).mean(0).data
    photos = as_image_set(IMAGES, tiny.answers(model, IMAGES))
    photos = replace(photos, targets=(photos.labels + 1) % tiny.CLASSES)
    found = vanishing.Vanishing(steps=8)(Study(photos, [tl.load_model(model)], EPS, 0, "float32"))
    last = {(each.series, each.measure): each.estimate.value for each in found if each.x == 7}
    assert last["cross-entropy", "belief"] > 0.99
    assert last["cross-entropy", "gradient"] < 0.01
    assert last["logit", "gradient"] == pytest.approx(1)


def test_many_steps_scores_the_images_of_each_mark():
    found = points(many_steps.ManySteps(marks=(0, 12)), MODEL, tiny.smooth())
    assert found["logit", 0, "success"] == 0
    assert found["logit", 12, "rank"] < found["logit", 0, "rank"]


def test_mistakes_are_split_among_images_that_both_had_right_and_that_fool_the_source():
    source = pd.DataFrame({"label": 0, "clean_prediction": 0, "prediction": [1, 1, 1, 1, 1, 0]})
    victim = source.assign(clean_prediction=[0, 0, 0, 0, 2, 0], prediction=[0, 1, 1, 2, 2, 1])
    shares = {kind: each.value for kind, each in mistakes.shares(source, victim).items()}
    assert shares == {"unfooled": 0.25, "same": 0.5, "different": 0.25}
    assert mistakes.shares(source, source)["same"].value == 1


def test_the_bands_split_the_spectrum():
    noise, batch = IMAGES - 0.5, None
    parts = {band: frequencies.OneBand(band)(noise, batch) for band in frequencies.BANDS}
    assert torch.allclose(sum(parts.values()), noise, atol=1e-5)
    spectrum = dctn(parts["middle"][0, 0].numpy(), norm="ortho")
    frequency = np.argwhere(abs(spectrum) > 1e-4).sum(1)
    assert (frequency.min(), frequency.max()) == (10, 35)


def test_held_out_patches_share_no_pixel_with_the_rest(monkeypatch):
    columns = np.tile(np.arange(250, dtype=np.uint8), (40, 1))
    monkeypatch.setattr(samples, "_opened", lambda *_: columns)
    monkeypatch.setattr(samples, "_standardised", lambda grey: grey[:, None].repeat(1, 3, 1, 1))
    one, other = (
        samples.texture_patches(["a"], 200, each).images.unique() for each in (False, True)
    )
    assert len(one) > 64 < len(other)
    assert not torch.isin(one, other).any()


def test_a_penalty_of_strength_zero_is_plain_training():
    def weights(strength=None):
        penalty = (
            None if strength is None else lambda *given: domains.weight_decay(strength, *given)
        )
        return domains.Domains(**SMALL).train(0, penalty=penalty)[-1].identity()["weights"]

    assert weights() == weights(0) != weights(0.1)


@pytest.mark.parametrize(
    ("kind", "count"),
    [
        (batch_norm.BatchNorm, 4),
        (frequencies.Frequencies, 9),
        (domains.Domains, 14),
        (distillation.Distillation, 7),
    ],
)
def test_a_laboratory_experiment_repeats(kind, count):
    first = points(kind(**SMALL))
    assert len(first) == count
    assert points(kind(**SMALL)) == pytest.approx(first, abs=0, nan_ok=True)


def test_a_source_that_is_the_victim_scores_one_and_a_stranger_less():
    found = points(theory.Theory(repeats=2, points=300, distances=(0, 10)))
    for measure in ("alpha-1", "knowledge transfer"):
        assert found[measure, 0, "value"] == pytest.approx(1)
        assert found[measure, 10, "value"] < 0.4
    pair = [tl.load_model(tiny.smooth(seed), name=name) for seed, name in enumerate("ac")]
    found = points(sources.Sources(steps=2), *pair, labels=None)
    assert 0 < found["a", "c", "alpha-1"] < 1
    assert found["a", "c", "gradient cosine"] == pytest.approx(found["c", "a", "gradient cosine"])


def test_all_four_families_learn_and_each_is_attacked():
    found = points(families.Families(repeats=2, updates=25, widths=(1,)))
    for name in ("CNN", "ViT", "capsules", "spikes"):
        assert found[name, "", "accuracy"] > 0.25
        assert found[name, "", "white-box"] > found["random noise", name, "success"]


def test_the_ablation_s_two_halves_agree():
    found = points(
        ablation.Ablation(budget=3, share=4),
        tiny.resnet(),
        tiny.resnet(1),
        tiny.smooth(),
        labels=None,
    )
    whole, before = (found[f"and {part}", 3, "success"] for part in ("soft backward", "reframing"))
    assert found["without soft backward", 3, "gain"] == pytest.approx(before - whole)
    assert len(found) == 9


def test_defences_meet_the_attacks_of_the_largest_eps_but_not_the_staged_one():
    small = stealth.Stealth(budget=2, levels=(4, 8), staged_steps=5, judge=tiny.resnet(2))
    found = points(small, tiny.resnet(), tiny.resnet(), labels=None)
    defended = {series for series, _, measure in found if measure == "defended"}
    assert defended == {"noise", "mi", "auto", "clean accuracy"}
    assert found["mi", stealth.NONE, "defended"] == found["mi", 8, "success"]
    assert found["mi", 4, "l2"] < found["mi", 8, "l2"]
    assert ("ga, 5 steps", 8, "success") in found
