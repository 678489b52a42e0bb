"""What holds for every method. Cases come from the registry, so a new method inherits them."""

import json
import warnings

import pytest
import torch

import transfer_lib as tl
from tests import tiny
from tests.attacks.cases import COMPOSITIONS, IDS, every_method, having
from transfer_lib.checking import cases
from transfer_lib.checking.contracts import CONTRACTS, lowers_the_label, raises_the_target
from transfer_lib.checking.watching import state_of
from transfer_lib.registry import recipe_for


def case(name, **settings):
    """With half the blocks of `tl.check`'s ResNet, since there are thousands of these."""
    return cases.case(name, 1, **settings)


@pytest.mark.parametrize(
    ("name", "contract"),
    [
        pytest.param(name, each, id=f"{name}-{each.test.__name__}")
        for each in CONTRACTS
        for name in IDS + COMPOSITIONS
        if each.applies_to(recipe_for(name))
    ],
)
def test_a_method_keeps_a_contract(name, contract):
    if contract.test in (lowers_the_label, raises_the_target):
        # These depend on the model, so they get `tl.check`'s own. With brief training, only setr's
        # last exit is true to the surrogate.
        contract.test(cases.case(name, **({"exits": 1} if name == "setr" else {})))
    else:
        contract.test(case(name))


@pytest.mark.parametrize("contract", CONTRACTS, ids=lambda each: each.test.__name__)
def test_auto_keeps_a_contract_in_the_long_runs_that_mix_features(contract):
    contract.test(case("auto", mix_from=2))


@every_method
def test_eps_is_in_pixel_units(name):
    job = case(name)
    with pytest.raises(tl.InputError, match="write 8/255"):
        job.run(eps=8)


@every_method
def test_a_misspelt_option_lists_the_choices(name):
    with pytest.raises(tl.InputError, match=r"Did you mean 'steps'.*choices") as error:
        case(name).run(stepz=3)
    assert all(setting in str(error.value) for setting in recipe_for(name).settings)


@every_method
def test_eps_zero_changes_nothing_and_succeeds_on_nothing(name):
    job = case(name)
    job.labels[0] = (job.labels[0] + 1) % tiny.CLASSES
    with warnings.catch_warnings(action="ignore", category=tl.StalledWarning):
        adversarial = job.run(eps=0)
    assert torch.equal(adversarial, job.images)
    row = tl.evaluate(adversarial, job.images, job.models[0], labels=job.labels).iloc[0]
    assert (row["success"], row["success_total"]) == (0, 3)


@every_method
def test_normalised_images_are_refused(name):
    job = case(name)
    with pytest.raises(tl.InputError, match="mean= and std="):
        job.run(images=(job.images - 0.47) / 0.22)


@every_method
def test_a_wrong_label_space_is_caught_before_attacking(name):
    job = case(name)
    many = tiny.images(16)
    labels = tiny.answers(job.models[0], many)
    with pytest.raises(tl.InputError, match="has 10 classes"):
        job.run(labels=job.labels + tiny.CLASSES)
    with pytest.raises(tl.InputError, match="near chance"):
        job.run(images=many, labels=(labels + 1) % tiny.CLASSES, check_labels=True)


@every_method
def test_an_interruption_changes_nothing_of_the_caller_s(name, monkeypatch):
    job = case(name)
    job.models[0].train()
    next(job.models[0].parameters()).requires_grad_(False)
    images = job.images.clone()
    before = state_of(job.models)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("transfer_lib.engine.constraints.LInfinity.project", interrupt)
    with pytest.raises(KeyboardInterrupt):
        job.run()
    assert state_of(job.models) == before
    assert torch.equal(job.images, images)


def test_scoring_works_under_the_caller_s_modes():
    job = case("mi")
    expected = job.run()
    with tiny.seeded(5), torch.inference_mode(), torch.autocast("cpu"):
        assert len(tl.evaluate(expected, job.images, job.models[0], labels=job.labels)) == 1


@having("targeted", "untargeted")
def test_a_goal_that_the_method_lacks_is_refused(name):
    job = case(name)
    goal = tl.method(name).goal
    with pytest.raises(tl.InputError, match=f"is {goal}"):
        job.run(target=None if goal == "targeted" else (job.labels + 1) % tiny.CLASSES)


@having("any", "targeted")
def test_a_target_equal_to_the_label_is_refused(name):
    job = case(name)
    with pytest.raises(tl.InputError, match="target equals the label"):
        job.run(target=int(job.labels[0]))


def test_each_victim_resizes_a_non_square_image_for_itself():
    job, surrogates = case("mi"), [tl.load_model(tiny.resnet(), size=32)]
    victims = [tl.load_model(tiny.resnet(2), size=size) for size in (24, 43, 64)]
    images = tiny.images(2, (37, 50))
    adversarial = job.run(surrogate=surrogates, images=images, labels=None)
    assert adversarial.shape == images.shape
    assert len(tl.evaluate(adversarial, images, victims)) == 3


@every_method
def test_the_output_reloads_equal_from_disk_and_its_record_holds_the_whole_recipe(name, tmp_path):
    job = case(name)
    adversarial = job.run(seed=7)
    tl.save_images(tmp_path / "out", adversarial)
    stored = tl.load_images(tmp_path / "out")
    assert torch.equal(stored.images, adversarial)
    assert tl.record_of(stored) == tl.record_of(adversarial)

    record = json.loads(json.dumps(tl.record_of(adversarial), allow_nan=False))
    assert record["settings"].keys() >= recipe_for(name).settings.keys()
    assert {"weights", "name", "mean", "std"} <= record["surrogates"][0].keys()
    assert {"torch", "timm", "transfer-lib"} <= record["versions"].keys()
    assert (record["format"], record["seed"], record["precision"]) == (1, 7, "float32")
    printed = tl.evaluate(adversarial, job.images, job.models[0])["recipe"].item()
    assert all(
        f"{key}=" in printed
        for key in (*record["settings"], *record["resolved"], "eps", "steps", "step_size")
    )


@pytest.mark.parametrize("name", IDS)
def test_the_record_cites_its_sources_and_its_paper_settings_exist(name):
    method = tl.method(name)
    assert method.id == name
    assert all((method.name, method.section, method.paper, method.budget_rule))
    own = set(method.paper_settings) - {"steps", "step_size", "eps"}
    assert own <= recipe_for(method.paper_recipe).settings.keys()
