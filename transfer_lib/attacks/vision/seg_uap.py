"""One perturbation for every image, that gives a fixed map or hides one class."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from transfer_lib.core.errors import require
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Schedule, at_least, within_unit
from transfer_lib.engine.recipe import Method
from transfer_lib.engine.surrogate import Outputs
from transfer_lib.generators.networks import tiled
from transfer_lib.modalities.examples import Examples
from transfer_lib.modalities.job import Job, items_of
from transfer_lib.modalities.parts import Preparation, Prepared
from transfer_lib.modalities.segmenters import PixelLoss, label_map, surprise
from transfer_lib.training.trained import State, grouped

_GREY = 128 / 255


@dataclass(frozen=True)
class UnsettledPixels(PixelLoss):
    goal = "targeted"

    settled: float = 0.75  # a pixel leaves the loss once its target is this likely
    hidden_weight: float = 0.9999

    def __post_init__(self) -> None:
        within_unit(self, "settled", "hidden_weight")

    def __call__(self, outputs: Outputs, batch: Batch) -> Tensor:
        masks, wanted = self.maps(outputs, batch)
        losses = surprise(outputs.logits, wanted)
        # Not quite 0, so that a lesson with every pixel settled is no stall.
        weights = torch.where((-losses.detach()).exp() > self.settled, 1e-6, 1.0)
        if not isinstance((items_of(batch).aims or [None])[0], Tensor):
            weights = weights * torch.where(
                masks != wanted, self.hidden_weight, 1 - self.hidden_weight
            )
        return -(weights * losses).mean((1, 2))


@dataclass(frozen=True)
class UniversalTraining(Preparation):
    uses_steps = True

    tile: int | None = None  # the side of a pattern that repeats; by default the first image's size
    lesson_size: int = 16

    def __post_init__(self) -> None:
        at_least(self, lesson_size=1, **({} if self.tile is None else {"tile": 1}))

    def __call__(self, job: Job) -> State:
        # The model's own maps, so that the pattern hides what the model sees.
        pairs = zip(job.outputs(), job.data.inputs, strict=True)
        job = job.on(replace(job.data, truths=[label_map(o, x.shape[1:]) for o, x in pairs]))

        def render(pattern: Tensor, step: int) -> Iterator[tuple[Tensor, Examples]]:
            for images, items in job.groups(job.lesson(step, self.lesson_size)):
                yield (images + tiled(pattern - _GREY, images)).clamp(0, 1), items

        sides = job.sample.shape[2:] if self.tile is None else (self.tile, self.tile)
        start = torch.full((1, 3, *sides), _GREY)
        pattern = job.climb_through(start, job.form.ball(job.request, start), render)
        return grouped("pattern", {"change": pattern - _GREY})


@dataclass(frozen=True)
class AddPattern(Prepared):
    task, trained_by, takes_steps = "segmentation", ("seg_uap",), False
    inherits = ("eps", "norm")

    def __call__(self, job: Job) -> Iterator[Tensor]:
        change = self.state(job, "pattern")["change"]
        ball, made = job.form.ball(job.request, job.sample), self.trained.record
        require(
            ball.norm == made["norm"] and ball.eps <= made["eps"],
            f"This pattern is for eps={made['eps']:g} in {made['norm']}. Train one for your bound.",
        )
        for clean, _ in job.groups():
            ball = job.form.ball(job.request, clean)
            yield from ball.round(ball.project(clean + tiled(change, clean), clean), clean)


METHOD = Method(
    id="seg_uap",
    name="Universal perturbation for segmentation",
    parts=(AddPattern(), UnsettledPixels(), Schedule(steps=60, least_step=1 / 10)),
    training=UniversalTraining(),
    section="5.1",
    paper="Metzen et al., ICCV 2017",
    paper_settings={"eps": 10 / 255},
    fidelity="scaled down",
    note="Each step averages over a few images, not all. We could not check it against the paper. "
    "Give the same target= to train and to attack, where it says what is scored.",
    erratum="This is mainly transfer across images, not across models.",
)
