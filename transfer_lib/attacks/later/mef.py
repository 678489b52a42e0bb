"""Maximin expected flatness: neighbours that each remember where the loss rose for them."""

from dataclasses import dataclass

import torch
from torch import Tensor

from transfer_lib.attacks.optimisers.mi import Momentum
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.constraints import normalised
from transfer_lib.engine.parts import Estimator, Gradient, Schedule, at_least, sample_count
from transfer_lib.engine.recipe import Method


@dataclass(frozen=True)
class GuidedNeighbours(Estimator):
    neighbours: int = sample_count(20, fewest=1)
    radius: float = 2.0  # in units of eps
    guidance: float = 0.15  # likewise
    inner_decay: float = 0.9

    def __post_init__(self) -> None:
        at_least(self, neighbours=1, radius=0, guidance=0, inner_decay=0)

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return steps * (self.neighbours - 1) * copies * surrogates

    def __call__(self, point: Tensor, gradient: Gradient, batch: Batch) -> Tensor:
        guides, total = batch.memory.setdefault("guides", {}), torch.zeros_like(point)
        length = batch.constraint.per_pixel(self.guidance * batch.constraint.eps, point)
        for number, near in enumerate(batch.neighbours(point, self.radius, self.neighbours)):
            guide = guides.pop(number, 0)
            found = gradient(near + length * guide)
            guides[number] = normalised(found) - self.inner_decay * guide
            total += found
        return total / self.neighbours


METHOD = Method(
    id="mef",
    name="Maximin expected flatness",
    parts=(GuidedNeighbours(), Momentum(0.5), Schedule(steps=20, least_step=1 / 10)),
    section="later",
    paper="Qiu et al. 2024, arXiv 2405.16181",
    note="It holds one image's worth of memory for each neighbour.",
)
