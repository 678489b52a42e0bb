"""Penalised gradient norm: prefer flat maxima, by a second gradient a step downhill."""

from dataclasses import dataclass

import torch
from torch import Tensor

from transfer_lib.attacks.optimisers.mi import Momentum
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.constraints import normalised
from transfer_lib.engine.parts import (
    Estimator,
    Gradient,
    Schedule,
    at_least,
    sample_count,
    within_unit,
)
from transfer_lib.engine.recipe import Method


@dataclass(frozen=True)
class PenalisedNorm(Estimator):
    neighbours: int = sample_count(20, fewest=1)
    radius: float = 3.0  # in units of eps
    mix: float = 0.5  # the second gradient's share

    def __post_init__(self) -> None:
        at_least(self, neighbours=1, radius=0)
        within_unit(self, "mix")

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return steps * (2 * self.neighbours - 1) * copies * surrogates

    def __call__(self, point: Tensor, gradient: Gradient, batch: Batch) -> Tensor:
        total, length = torch.zeros_like(point), batch.constraint.per_pixel(batch.step_size, point)
        for near in batch.neighbours(point, self.radius, self.neighbours):
            here = gradient(near)
            total += here.lerp(gradient(near - length * normalised(here)), self.mix)
        return total / self.neighbours


METHOD = Method(
    id="pgn",
    name="Penalised gradient norm",
    parts=(PenalisedNorm(), Momentum(), Schedule()),
    section="later",
    paper="Ge et al. 2023, arXiv 2306.05225",
)
