"""Integrated gradients: step along the attribution from black to the image, not the gradient."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from transfer_lib.attacks.losses.logit import Logit
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Estimator, Gradient, Schedule, at_least, sample_count
from transfer_lib.engine.recipe import Method


@dataclass(frozen=True)
class IntegratedGradient(Estimator):
    segments: int = sample_count(20, fewest=1)
    path_noise: float = 1.0  # in units of eps; 0 gives the straight path

    def __post_init__(self) -> None:
        at_least(self, segments=1, path_noise=0)

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return steps * self.segments * copies * surrogates

    def __call__(self, point: Tensor, gradient: Gradient, batch: Batch) -> Tensor:
        ends = []

        def path() -> Iterator[Tensor]:
            noises = batch.neighbours(torch.zeros_like(point), self.path_noise, self.segments + 1)
            for number, noise in enumerate(noises):
                yield (here := noise.add_(point, alpha=number / self.segments))
                if number in (0, self.segments):
                    ends.append(here)

        mean = gradient(path())
        return (ends[1] - ends[0]) * mean


METHOD = Method(
    id="taig",
    name="Integrated gradients",
    parts=(IntegratedGradient(), Logit(), Schedule(steps=20, least_step=1 / 8)),
    section="3.1",
    equation="16",
    paper="Huang and Kong 2022, arXiv 2205.13152",
    note="The default is the random path, TAIG-R, as in the authors' script. path_noise=0 is the "
    "straight one, TAIG-S.",
    erratum="Eq 16 adds the sign. For the true class's logit, it must be subtracted.",
)
