"""Each contract takes a fresh case. Its docstring states it, and its failure says what to mend."""

import copy
import json
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from transfer_lib.attacking import attack
from transfer_lib.checking import specimens
from transfer_lib.checking.cases import Case
from transfer_lib.checking.watching import (
    NOT_DETERMINISTIC,
    PeakMemory,
    operations_on_meta,
    state_of,
)
from transfer_lib.core.errors import StalledWarning
from transfer_lib.core.provenance import record_of
from transfer_lib.engine.budget import planned_passes
from transfer_lib.engine.recipe import Recipe
from transfer_lib.engine.request import Request
from transfer_lib.models.loading import load_model

Test = Callable[[Case], None]

_DRAWS = "Take random numbers from batch.draws(purpose), and keep state in batch.memory."


class BrokenContractError(AssertionError):
    pass


@dataclass(frozen=True)
class Contract:
    test: Test
    needs_steps: bool
    not_for: str | None  # a goal

    def applies_to(self, recipe: Recipe) -> bool:
        goals = {part.goal for part in recipe.parts}
        return (recipe.schedule.steps > 0 or not self.needs_steps) and self.not_for not in goals


CONTRACTS: list[Contract] = []


def _contract(needs_steps: bool = False, not_for: str | None = None) -> Callable[[Test], Test]:
    def add(test: Test) -> Test:
        CONTRACTS.append(Contract(test, needs_steps, not_for))
        return test

    return add


def _expect(condition: object, fault: str) -> None:
    if not condition:
        raise BrokenContractError(fault)


@_contract()
def inside_the_ball(job: Case) -> None:
    """Every image changes, and is stored within eps, in either norm"""
    for norm, eps in (("linf", 0.03), ("linf", 8 / 255), ("l2", 0.7)):
        made = job.run(norm=norm, eps=eps)
        levels = (made.double() * 255).round()
        _expect(made.shape == job.images.shape and not made.requires_grad, "Its form is wrong.")
        on_grid = torch.equal(levels.float() / 255, made)
        _expect(on_grid and 0 <= levels.min() <= levels.max() <= 255, "It is not an 8-bit image.")
        change = (levels - (job.images.double() * 255).round()).flatten(1)
        sizes = change.norm(dim=1, p=2 if norm == "l2" else torch.inf)
        _expect((sizes > 0).all(), f"In {norm}, an image came back unchanged.")
        _expect((sizes <= eps * 255 + 1e-9).all(), f"In {norm}, an image left the ball.")


@_contract()
def follows_eps(job: Case) -> None:
    """The perturbation follows eps, down to 0"""
    small, large = job.run(eps="8/255"), job.run(eps=16 / 255)
    steps = [record_of(each)["step_size"] for each in (small, large)]
    sizes = [(each - job.images).abs().mean() for each in (small, large)]
    _expect(
        abs(steps[1] - 2 * steps[0]) < 1e-9 and sizes[1] > 1.3 * sizes[0],
        "Twice the eps gives much the same change. Scale lengths by batch.step_size.",
    )
    with warnings.catch_warnings(action="ignore", category=StalledWarning):
        _expect(torch.equal(job.run(eps=0), job.images), "At eps 0, an image changed.")


@_contract()
def repeats(job: Case) -> None:
    """A seed gives the same bytes, whatever modes the caller has on"""
    expected = job.run()
    for surrogate in (job.surrogates, job.models):  # on the same tuned copy, then on a new one
        with specimens.seeded(5), torch.inference_mode(), torch.autocast("cpu"):
            again = job.run(surrogate=surrogate, images=job.images.clone())
        _expect(torch.equal(again, expected), f"Two runs differ. {_DRAWS}")


@_contract()
def ignores_its_batch(job: Case) -> None:
    """An image's result does not depend on its batch"""
    # Kernels round by the batch's size, and now and then a method's steps amplify that.
    # A reduction over the batch shows on any images.
    for seed in range(3):
        images = specimens.images(seed=seed)
        labels = specimens.answers(job.models[0], images)
        together = job.run(images=images, labels=labels)
        alone = job.run(images=images[2:3], labels=labels[2:3])
        turned = job.run(images=images.flip(0), labels=labels.flip(0), batch_size=3).flip(0)
        same = min(specimens.agreement(alone, together[2:3]), specimens.agreement(turned, together))
        if same > 0.99:
            return
    raise BrokenContractError(
        f"Only {same:.0%} of pixels agree in another batch. Reduce over each image alone. {_DRAWS}"
    )


@_contract()
def leaves_no_trace(job: Case) -> None:
    """The caller's model, images and generators stay as they were"""
    job.models[0].train()
    next(job.models[0].parameters()).requires_grad_(False)
    images, before = job.images.clone(), state_of(job.models)
    job.run(surrogate=job.models)
    changed = [what for what, value in state_of(job.models).items() if value != before[what]]
    changed += ["the images"] * (not torch.equal(job.images, images))
    _expect(not changed, f"It changed {' and '.join(changed)}. {_DRAWS}")


@_contract()
def keeps_its_budget(job: Case) -> None:
    """Its counted cost is what it planned, and a budget is kept or the result is marked"""
    counts = {"steps", *(key for key, _, _ in job.recipe.sample_counts())}
    job.options = {key: value for key, value in job.options.items() if key not in counts}
    own = {key: value for key, value in job.options.items() if key in job.recipe.settings}
    for budget in (1, 24):
        with warnings.catch_warnings(record=True, action="always") as caught:
            record = record_of(job.run(images=job.images[:1], labels=job.labels[:1], budget=budget))
        fitted = Request(budget=budget, settings=own).fitted(job.recipe, len(job.models))
        planned = planned_passes(fitted.recipe, fitted.steps, len(job.models))
        _expect(
            record["passes"] == planned,
            f"It planned {planned:g} passes and spent {record['passes']:g}. Declare further "
            "gradients in extra_passes, and further views in copies.",
        )
        warned = any("over_budget" in str(each.message) for each in caught or ())
        _expect(record["over_budget"] == warned == (planned > budget), "Its mark is wrong.")
        _expect(
            not warned or record["steps"] == 1, "It is over budget, and could take fewer steps."
        )


@_contract()
def hides_no_cost(job: Case) -> None:
    """Every run of the surrogate is counted"""
    job.resources(job.models[0])
    forwards: list[int] = []
    for model in job.models:
        model.register_forward_pre_hook(lambda _, inputs: forwards.append(len(inputs[0])))
    passes = record_of(job.run(surrogate=job.models))["passes"]
    # Pairs of images are the probes that tuning makes of each copy, unless images go singly.
    singly = any(part.learns_weights for part in job.recipe.parts)
    seen = sum(count for count in forwards if count > 2 or singly) / len(job.images)
    _expect(
        seen / 2 <= passes <= 1.5 * seen,  # from no backward pass, to two
        f"The surrogate saw each image {seen:g} times, but {passes:g} passes were counted. "
        "Call the members of batch.surrogates, not their .model.",
    )


@_contract(needs_steps=True)
def memory_is_flat(job: Case) -> None:
    """Memory does not grow with steps, copies or images"""

    def peak(**changes: Any) -> int:
        memory = PeakMemory()
        with memory:
            job.run(**changes)
        return memory.peak

    job.options["batch_size"] = 4
    job.run()  # trains and tunes, which the later runs do not
    limit, many = 1.1 * peak(), specimens.images(8)
    longer = peak(steps=8) if "steps" in job.options else 0
    _expect(longer < limit, "It grows with the steps. Detach, and drop, what earlier steps left.")
    wider = peak(**{key: 4 for key, _, _ in job.recipe.sample_counts()})
    _expect(wider < limit, "It grows with the copies. Pass points to gradient() as a generator.")
    more = peak(images=many, labels=job.labels.repeat(2))
    _expect(more < limit + 2 * many.nbytes, "It grows with the images.")


def _fair_cases(job: Case) -> Iterator[Case]:
    """An untrained model's answers do not survive strong views, so a simpler one may stand in."""
    job.learn_at(1e-7)
    yield job
    if not any(method.needs for method in job.methods):
        model = specimens.colour_reader()
        yield replace(job, models=[model], labels=specimens.answers(model, job.images))


def _log_probability(job: Case, images: Tensor, classes: Tensor) -> float:
    with torch.no_grad():
        logits = torch.stack([model(images) for model in job.models]).sum(0)
    return float(logits.log_softmax(1).gather(1, classes[:, None]).mean())


@_contract(needs_steps=True, not_for="targeted")
def lowers_the_label(job: Case) -> None:
    """Untargeted, it lowers the label more than noise does"""

    def works(each: Case) -> bool:
        noise = attack("noise", each.models, each.images, eps=4 / 255)
        made, *others = (
            _log_probability(each, images, each.labels)
            for images in (each.run(eps=4 / 255), noise, each.images)
        )
        return made < min(others)

    _expect(any(map(works, _fair_cases(job))), "It does not. The loop raises the objective.")


@_contract(needs_steps=True, not_for="untargeted")
def raises_the_target(job: Case) -> None:
    """Targeted, it raises the target, even class 0"""

    def works(each: Case) -> bool:
        made = each.run(labels=each.labels.clamp_min(1), target=0, eps=4 / 255)
        zeros = torch.zeros_like(each.labels)
        gain = _log_probability(each, made, zeros) - _log_probability(each, each.images, zeros)
        return gain > 0 and record_of(made)["target"] == zeros.tolist()

    _expect(
        any(map(works, _fair_cases(job))),
        "It does not. Use batch.interest and batch.sign, or set goal = 'untargeted' on the part.",
    )


@_contract(needs_steps=True)
def reports_a_stall(job: Case) -> None:
    """A constant model is reported as a stall"""
    job.learn_at(0)
    for model in job.models:
        next(each for each in model.parameters() if each.ndim == 4).data.zero_()
    with warnings.catch_warnings(record=True, action="always") as caught:
        made = job.run()
    warned = any(each.category is StalledWarning for each in caught or ())
    _expect(
        made.isfinite().all() and warned and record_of(made)["stalled"] == [0, 1, 2, 3],
        "A zero gradient must give a zero direction, not NaN or noise.",
    )


@_contract(needs_steps=True)
def moves_a_sure_model(job: Case) -> None:
    """A very confident model is still attacked"""
    for model in job.models:
        for parameter in model.get_classifier().parameters():
            parameter.data *= 1e4
    job.learn_at(1e-9)
    moved = (job.run() != job.images).float().mean((1, 2, 3))
    _expect((moved > 0.2).all(), "Its gradient rounds to zero. Work with log-odds, not softmax.")


@_contract()
def takes_half_precision(job: Case) -> None:
    """A 16-bit model gives its float32 twin's result"""
    for dtype in (torch.float16, torch.bfloat16):
        halves = [copy.deepcopy(model).to(dtype) for model in job.models]
        made = job.run(surrogate=halves)
        kept = all(next(model.parameters()).dtype == dtype for model in halves)
        twin = job.run(surrogate=[model.float() for model in halves])
        _expect(
            kept and made.dtype == torch.float32 and torch.equal(made, twin), f"Not in {dtype}."
        )


@_contract(needs_steps=True)
def runs_in_bfloat16(job: Case) -> None:
    """In bfloat16, its first step is like float32's"""
    job.take_one_steady_step()
    exact, fast = (
        (job.run(precision=each) - job.images).flatten() for each in ("float32", "bfloat16")
    )
    cosine = float(torch.cosine_similarity(exact, fast, dim=0))
    _expect(cosine > 0.5, f"Their cosine is {cosine:.2f}. Sum features in float32.")


@_contract()
def takes_any_size(job: Case) -> None:
    """It takes a non-square image, which each model resizes for itself"""
    job.take_steps(2)
    surrogates = [load_model(m, size=size) for m, size in zip(job.models, (32, 48), strict=False)]
    images = specimens.images(2, (37, 50))
    made = job.run(surrogate=surrogates, images=images, labels=None)
    _expect(made.shape == images.shape, f"The result has shape {tuple(made.shape)}.")


@_contract()
def is_recorded(job: Case) -> None:
    """Its record holds the settings that make it again"""
    made = job.run(seed=7)
    settings = json.loads(json.dumps(record_of(made), allow_nan=False))["settings"]
    # Images, weights and recipes are recorded by a description, which cannot be passed back.
    plain = {key: value for key, value in settings.items() if not isinstance(value, dict)}
    _expect(
        settings.keys() >= job.recipe.settings.keys()
        and torch.equal(job.run(seed=7, **plain), made),
        "The recorded settings give other images. Make each a number, text or tuple of them.",
    )


@_contract()
def suits_a_gpu(job: Case) -> None:
    """It stays on its device, with operations that are deterministic on a GPU"""
    for norm, wanted in (("linf", None), ("l2", 1)):
        target = 1 if "targeted" in job.goals else None if "untargeted" in job.goals else wanted
        settings = job.options | job.resources(job.models[0], target is not None)
        try:
            seen = operations_on_meta(job.recipe, job.models, settings, norm, target)
        except RuntimeError as error:
            raise BrokenContractError(
                f"It reads a value back to the host, or mixes devices: {error}"
            ) from error
        _expect(not seen.mixed, f"{sorted(seen.mixed)} mix devices. Use device=images.device.")
        unsteady = sorted(seen.names & NOT_DETERMINISTIC)
        _expect(not unsteady, f"{unsteady} do not repeat on a GPU. For a resize, use tl.resize.")
