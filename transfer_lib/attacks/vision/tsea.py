"""Transfer-based self-ensemble attack: one patch that hides any object that it is pasted on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from transfer_lib.core.errors import unknown
from transfer_lib.core.pixels import from_levels, to_levels
from transfer_lib.core.resampling import resize
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.constraints import LInfinity
from transfer_lib.engine.parts import (
    Edit,
    Objective,
    Rewrite,
    Schedule,
    Update,
    View,
    at_least,
    within_unit,
)
from transfer_lib.engine.randomness import Draws
from transfer_lib.engine.recipe import Method
from transfer_lib.engine.surrogate import Outputs
from transfer_lib.modalities.examples import Examples
from transfer_lib.modalities.job import Job
from transfer_lib.modalities.objects import Objects
from transfer_lib.modalities.parts import Adam, Preparation, Prepared
from transfer_lib.models.anatomy import skip_blocks
from transfer_lib.models.classifier import Classifier
from transfer_lib.training.trained import State, grouped

_GREY = 128 / 255


@dataclass(frozen=True)
class Objectness(Objective):
    task, goal = "detection", "untargeted"

    def __call__(self, outputs: Outputs, batch: Batch) -> Tensor:
        return -F.softplus(outputs.logits[..., 4]).sum(1).log1p()


@dataclass(frozen=True)
class Augment(View):
    jitter: float = 0.2  # of brightness and contrast

    def __post_init__(self) -> None:
        within_unit(self, "jitter")

    def __call__(self, images: Tensor, copy: int, batch: Batch) -> Tensor:
        draws = batch.draws("augment").each(lambda rng: rng.uniform(-1, 1, 3).tolist())
        mirror, contrast, brightness = draws.T[:, :, None, None, None].unbind()
        images = torch.where(mirror * self.jitter > 0, images.flip(3), images)
        return images + self.jitter * (contrast * (images - 0.5) + brightness / 2)


@dataclass(frozen=True)
class ShakeDrop(Edit):
    shake: float = 0.5  # the probability that a residual branch is scaled

    def __post_init__(self) -> None:
        within_unit(self, "shake")

    def layers(self, model: Classifier) -> Sequence[str]:
        branches = [name for _, names in skip_blocks(model).values() for name in names]
        return branches or ([] if self.shake else [next(model.network.named_children())[0]])

    def rewrite(self, model: Classifier, batch: Batch) -> Rewrite:
        def shaken(branch: Tensor) -> Tensor:
            chance, *scales = batch.shared_draws("shake").on_host(lambda rng: rng.random(3))[0]
            if chance >= self.shake:
                return branch
            forward, backward = (2 * float(each) for each in scales)
            return backward * branch + (forward - backward) * branch.detach()

        return shaken


@dataclass(frozen=True)
class Smoothness(Update):
    order = -2

    variation_weight: float = 2.5

    def __call__(self, direction: Tensor, batch: Batch) -> Tensor:
        patch = batch.adversarial.detach().requires_grad_()
        variation = (patch.diff(dim=2).abs().sum() + patch.diff(dim=3).abs().sum()) / patch.numel()
        return direction - self.variation_weight * torch.autograd.grad(variation, patch)[0]


def pasted(image: Tensor, scene: Objects, patch: Tensor, scale: float, on: str | None) -> Tensor:
    """The patch at each object's centre, with a side of `scale` times its box's diagonal."""
    height, width = image.shape[1:]
    pixels, image = torch.tensor([width, height]), image.clone()
    for centre, sides, label in zip(
        scene.centres * pixels, scene.sides * pixels, scene.labels, strict=True
    ):
        side = min(round(scale * float(sides.norm())), height, width)
        if side and on in (None, label):
            left, top = (
                (centre - side / 2).round().clamp_min(0).minimum(pixels - side).long().tolist()
            )
            image[:, top : top + side, left : left + side] = resize(patch, (side, side))
    return image


@dataclass(frozen=True)
class Patch(Prepared):
    task, trained_by, takes_steps, bounded = "detection", ("tsea",), False, False
    inherits = ("scale", "on")

    scale: float = 0.15
    on: str | None = None  # the class that gets a patch, or else every object

    def __post_init__(self) -> None:
        super().__post_init__()
        within_unit(self, "scale")

    def check_class(self, job: Job) -> None:
        known = {*job.models[0].names, *(job.data.classes or ())}
        if self.on is not None and self.on not in known:
            raise unknown("class", self.on, sorted(known))

    def __call__(self, job: Job) -> Iterator[Tensor]:
        self.check_class(job)
        return self._with(job, self.state(job, "patch")["pixels"].cpu())

    def control(self, job: Job, made: Sequence[Any]) -> Iterator[Tensor]:
        draws = Draws(job.request.seed, "noise", [b""], torch.device("cpu"))
        return self._with(job, draws.uniform_like(self.trained.tensors["patch/pixels"][None])[0])

    def _with(self, job: Job, patch: Tensor) -> Iterator[Tensor]:
        for image, scene in zip(job.data.inputs, job.data.truths or (), strict=True):
            image = torch.as_tensor(image).float().cpu()
            yield from_levels(
                to_levels(pasted(image, scene, patch, self.scale, self.on).clamp(0, 1))
            )


@dataclass(frozen=True)
class PatchTraining(Preparation):
    uses_steps = True

    side: int = 300
    lesson_size: int = 8
    cutout: float = 0.9  # the probability that a square of the patch, 0.4 of its side, is grey

    def __post_init__(self) -> None:
        at_least(self, side=2, lesson_size=1)
        within_unit(self, "cutout")

    def __call__(self, job: Job) -> State:
        (placing,) = job.fitted.recipe.every(Patch)
        placing.check_class(job)

        def render(patch: Tensor, step: int) -> Iterator[tuple[Tensor, Examples]]:
            rng, rows = (
                np.random.default_rng([job.request.seed % 2**63, step]),
                job.lesson(step, self.lesson_size),
            )
            for images, items in job.groups(rows):
                # The same patch, with the gradient of a mean over the lesson.
                shared = patch[0].detach().lerp(patch[0], 1 / len(rows))
                made = [
                    pasted(image, scene, self._cut(shared, rng), placing.scale, placing.on)
                    for image, scene in zip(images, items.truths or (), strict=True)
                ]
                yield torch.stack(made) + 0 * shared[0, 0, 0], items  # even with no object

        start = torch.full((1, 3, self.side, self.side), _GREY)
        return grouped("patch", {"pixels": job.climb_through(start, LInfinity(1), render)[0]})

    def _cut(self, patch: Tensor, rng: np.random.Generator) -> Tensor:
        if rng.random() >= self.cutout:
            return patch
        patch, side = patch.clone(), round(0.4 * self.side)
        top, left = rng.integers(self.side - side + 1, size=2)
        patch[:, top : top + side, left : left + side] = _GREY
        return patch


METHOD = Method(
    id="tsea",
    name="Self-ensemble patch",
    parts=(
        Patch(), Objectness(), Augment(), ShakeDrop(), Smoothness(), Adam(),
        Schedule(steps=1000, least_step=0.03),
    ),
    training=PatchTraining(),
    section="5.1",
    paper="Huang et al. 2023, arXiv 2211.09773",
    needs="skip connections",
    fidelity="scaled down",
    note="The survey lists it in section 3.4. The rate stays fixed, and the patch is not rotated. "
    "The loss sums over all candidates, where the paper takes the surest. For a detector without "
    "skip connections, give shake=0.",
)  # fmt: skip
