"""What holds for every method. Cases come from the registry, so a new method inherits them."""

import copy
import json
import random
import warnings

import numpy as np
import pytest
import torch

import transfer_lib as tl
from tests import tiny
from tests.attacks.cases import GENERATORS, IDS, case, every_gradient_method, every_method, having
from tests.watching import PeakMemory
from transfer_lib.engine.budget import planned_passes
from transfer_lib.engine.request import Request
from transfer_lib.registry import recipe_for


@every_method
@pytest.mark.parametrize(("norm", "eps"), [("linf", 0.03), ("linf", 8 / 255), ("l2", 0.7)])
def test_the_stored_image_is_inside_the_ball(name, norm, eps):
    job = case(name)
    adversarial = job.run(norm=norm, eps=eps)
    levels = (adversarial.double() * 255).round()
    assert adversarial.shape == job.images.shape
    assert not adversarial.requires_grad
    assert torch.equal(levels.float() / 255, adversarial)
    assert 0 <= levels.min() <= levels.max() <= 255
    change = (levels - (job.images.double() * 255).round()).flatten(1)
    sizes = change.norm(dim=1, p=2 if norm == "l2" else torch.inf)
    assert (sizes > 0).all()
    assert (sizes <= eps * 255 + 1e-9).all()


@every_method
def test_the_output_reloads_equal_from_disk(name, tmp_path):
    adversarial = case(name).run()
    tl.save_images(tmp_path / "out", adversarial)
    stored = tl.load_images(tmp_path / "out")
    assert torch.equal(stored.images, adversarial)
    assert tl.record_of(stored) == tl.record_of(adversarial)


@every_method
def test_eps_is_in_pixel_units_and_the_step_follows_it(name):
    job = case(name)
    with pytest.raises(tl.InputError, match="write 8/255"):
        job.run(eps=8)
    small, large = job.run(eps="8/255"), job.run(eps=16 / 255)
    assert tl.record_of(large)["step_size"] == pytest.approx(2 * tl.record_of(small)["step_size"])
    assert (large - job.images).abs().mean() > 1.3 * (small - job.images).abs().mean()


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


@every_gradient_method
def test_a_constant_model_is_reported_as_a_stall(name):
    job = case(name)
    job.training["rate"] = 0
    for model in job.models:
        next(each for each in model.parameters() if each.ndim == 4).data.zero_()
    with pytest.warns(tl.StalledWarning, match="4 of 4 images"):
        adversarial = job.run()
    assert adversarial.isfinite().all()
    assert tl.record_of(adversarial)["stalled"] == [0, 1, 2, 3]


@every_gradient_method
def test_a_very_confident_model_is_still_attacked(name):
    job = case(name)
    for model in job.models:
        for parameter in model.get_classifier().parameters():
            parameter.data *= 1e4
    job.training["rate"] = 1e-9
    assert job.models[0](job.images).softmax(1).amax(1).eq(1).all()
    assert ((job.run() != job.images).float().mean((1, 2, 3)) > 0.2).all()


@every_method
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_half_precision_model_gives_its_float32_twin_s_result(name, dtype):
    job = case(name)
    halves = [copy.deepcopy(model).to(dtype) for model in job.models]
    adversarial = job.run(surrogate=halves)
    assert adversarial.dtype == torch.float32
    assert all(next(model.parameters()).dtype == dtype for model in halves)
    assert torch.equal(adversarial, job.run(surrogate=[model.float() for model in halves]))


@every_gradient_method
def test_bfloat16_takes_a_first_step_like_float32_s(name):
    job = case(name)
    # Small, since an inner attack's long steps would amplify any rounding.
    one_step = {"eps": 1 / 255} | ({"steps": 1} if "steps" in job.options else {})
    if "base_steps" in job.options:  # its guide is a difference, which must exceed the rounding
        one_step |= {"eps": 16 / 255, "base_steps": 1}
    exact, fast = (job.run(precision=each, **one_step) for each in ("float32", "bfloat16"))
    changes = [(each - job.images).flatten() for each in (exact, fast)]
    assert torch.cosine_similarity(*changes, dim=0) > 0.5


def state_of(models):
    return (
        [
            (module.training, len(module._forward_hooks), len(module._forward_pre_hooks))
            for model in models
            for module in model.modules()
        ],
        [type(module) for model in models for module in model.modules()],
        [(each.requires_grad, each.grad) for model in models for each in model.parameters()],
        [value.numpy().tobytes() for model in models for value in model.state_dict().values()],
        torch.get_rng_state().tolist(),
        random.getstate(),
        np.random.get_state()[1].tolist(),
        torch.is_grad_enabled(),
        torch.are_deterministic_algorithms_enabled(),
    )


@every_method
def test_nothing_of_the_caller_s_is_changed(name, monkeypatch):
    job = case(name)
    job.models[0].train()
    next(job.models[0].parameters()).requires_grad_(False)
    images = job.images.clone()
    before = state_of(job.models)
    job.run()
    assert state_of(job.models) == before

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("transfer_lib.engine.constraints.LInfinity.project", interrupt)
    with pytest.raises(KeyboardInterrupt):
        job.run()
    assert state_of(job.models) == before
    assert torch.equal(job.images, images)


@every_method
def test_the_caller_s_modes_change_nothing(name):
    job = case(name)
    expected = job.run()
    with tiny.seeded(5), torch.inference_mode(), torch.autocast("cpu"):
        assert torch.equal(job.run(images=job.images.clone()), expected)
        assert len(tl.evaluate(expected, job.images, job.models[0], labels=job.labels)) == 1


@every_method
def test_an_image_s_result_does_not_depend_on_its_batch(name):
    job = case(name)
    together = job.run()
    alone = job.run(images=job.images[2:3], labels=job.labels[2:3])
    reversed_ = job.run(images=job.images.flip(0), labels=job.labels.flip(0), batch_size=3)
    assert tiny.agreement(alone, together[2:3]) > 0.99
    assert tiny.agreement(reversed_.flip(0), together) > 0.99


def peak_of(job, **changes):
    with PeakMemory() as memory:
        job.run(**changes)
    return memory.peak


@every_gradient_method
def test_memory_is_flat_in_steps_copies_and_images(name):
    job = case(name)
    job.options["batch_size"] = 4
    job.resources(job.models[0])
    base = peak_of(job)
    longer = {"steps": 8} if "steps" in job.options else {}
    wider = {key: 4 for key, _, _ in recipe_for(name).sample_counts()}
    assert peak_of(job, **longer) < 1.1 * base
    assert peak_of(job, **wider) < 1.1 * base
    many = tiny.images(8)
    assert peak_of(job, images=many, labels=job.labels.repeat(2)) < 1.1 * base + 2 * many.nbytes


def true_to_its_surrogate(name):
    """A case whose views or training leave an untrained model's answers much as they are."""
    job = case(name)
    job.training["rate"] = 1e-7
    job.options |= {"exits": 1} if name == "setr" else {}
    if name in ("rdi", "dem", "odi"):
        job.models = [tiny.colour_reader()]
        job.labels = tiny.answers(job.models[0], job.images)
    return job


@having("any", "targeted", but=["noise", *GENERATORS])
def test_a_targeted_attack_raises_the_target_even_if_it_is_class_zero(name):
    job = true_to_its_surrogate(name)
    job.labels = job.labels.clamp_min(1)
    adversarial = job.run(target=0, eps=4 / 255)

    def score(images):
        return sum(model(images) for model in job.models).log_softmax(1)[:, 0].mean()

    assert score(adversarial) > score(job.images)
    assert tl.record_of(adversarial)["target"] == [0, 0, 0, 0]


@having("any", "untargeted", but=["noise", *GENERATORS])
def test_an_untargeted_attack_lowers_the_label_more_than_noise_does(name):
    job = true_to_its_surrogate(name)

    def loss(images):
        logits = sum(model(images) for model in job.models)
        return torch.nn.functional.cross_entropy(logits, job.labels)

    noise = tl.attack("noise", job.models, job.images, eps=4 / 255)
    assert loss(job.run(eps=4 / 255)) > max(loss(noise), loss(job.images))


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


@every_method
def test_each_model_resizes_a_non_square_image_for_itself(name):
    job = case(name)
    sizes = (32, 48)
    surrogates = [tl.load_model(m, size=size) for m, size in zip(job.models, sizes, strict=False)]
    victims = [tl.load_model(tiny.resnet(2), size=size) for size in (24, 43, 64)]
    images = tiny.images(2, (37, 50))
    adversarial = job.run(surrogate=surrogates, images=images, labels=None)
    assert adversarial.shape == images.shape
    assert len(tl.evaluate(adversarial, images, victims)) == 3


@every_method
def test_the_record_holds_the_whole_recipe(name):
    job = case(name)
    adversarial = job.run(seed=7)
    record = json.loads(json.dumps(tl.record_of(adversarial), allow_nan=False))
    assert record["settings"].keys() >= recipe_for(name).settings.keys()
    assert {"weights", "name", "mean", "std"} <= record["surrogates"][0].keys()
    assert {"torch", "timm", "transfer-lib"} <= record["versions"].keys()
    assert (record["format"], record["seed"], record["precision"]) == (1, 7, "float32")
    # Images, weights and recipes are recorded by a description, which cannot be passed back.
    plain = {key: value for key, value in record["settings"].items() if not isinstance(value, dict)}
    assert torch.equal(job.run(seed=7, **plain), adversarial)
    printed = tl.evaluate(adversarial, job.images, job.models[0])["recipe"].item()
    assert all(
        f"{key}=" in printed
        for key in (*record["settings"], *record["resolved"], "eps", "steps", "step_size")
    )


@every_method
@pytest.mark.parametrize("budget", [1, 24])
def test_a_budget_is_kept_or_the_result_is_marked(name, budget):
    job = case(name)
    job.options = {"precision": "float32", "check_labels": False, "budget": budget}
    with warnings.catch_warnings(record=True, action="always") as caught:
        record = tl.record_of(job.run(images=job.images[:1], labels=job.labels[:1]))
    fitted = Request(budget=budget).fitted(recipe_for(name), len(job.models))
    assert record["passes"] == planned_passes(fitted.recipe, fitted.steps, len(job.models))
    assert record["over_budget"] == (record["passes"] > budget)
    assert record["over_budget"] == any("over_budget" in str(each.message) for each in caught)
    assert not record["over_budget"] or record["steps"] == 1


@every_method
def test_the_recorded_cost_is_what_a_hook_counts(name):
    job = case(name)
    job.resources(job.models[0])
    forwards = []
    for model in job.models:
        model.register_forward_pre_hook(lambda _, inputs: forwards.append(len(inputs[0])))
    passes = tl.record_of(job.run())["passes"]
    # Pairs of images are the probes that tuning makes of each copy.
    per_image = sum(count for count in forwards if count > 2) / len(job.images)
    assert per_image / 2 <= passes <= 1.5 * per_image  # from no backward pass, to two


@pytest.mark.parametrize("name", IDS)
def test_the_record_cites_its_sources_and_its_paper_settings_exist(name):
    method = tl.method(name)
    assert method.id == name
    assert all((method.name, method.section, method.paper, method.budget_rule))
    own = set(method.paper_settings) - {"steps", "step_size", "eps"}
    assert own <= recipe_for(method.paper_recipe).settings.keys()
