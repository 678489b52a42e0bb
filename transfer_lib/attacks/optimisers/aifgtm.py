"""Adam's two moments in place of momentum, and tanh in place of the sign."""

import math
from dataclasses import dataclass

from torch import Tensor

from transfer_lib.core.errors import require
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Schedule, Step, Update, at_least
from transfer_lib.engine.recipe import Method


@dataclass(frozen=True)
class Moments(Update):
    sole_role = "the momentum"
    order = 0

    first_factor: float = 1.5
    second_factor: float = 1.9

    def __post_init__(self) -> None:
        at_least(self, first_factor=0, second_factor=0)

    def __call__(self, direction: Tensor, batch: Batch) -> Tensor:
        first, second = batch.memory.get("moments", (0, 0))
        first = first + self.first_factor * direction
        second = second + self.second_factor * direction.square()
        batch.memory["moments"] = first, second
        ratio: Tensor = first / (second.sqrt() + 1e-12)
        return ratio


@dataclass(frozen=True)
class TanhStep(Step):
    sharpness: float = 1.3
    beta1: float = 0.9
    beta2: float = 0.99

    def __post_init__(self) -> None:
        require(0 <= self.beta1 < 1 and 0 <= self.beta2 < 1, "beta1 and beta2 must be in [0, 1).")

    def weights(self, steps: int) -> list[float]:
        return [(1 - self.beta1**k) / math.sqrt(1 - self.beta2**k) for k in range(1, steps + 1)]

    def __call__(self, direction: Tensor, batch: Batch) -> Tensor:
        weights = self.weights(batch.steps)
        length = batch.steps * batch.step_size * weights[batch.step] / sum(weights)
        return batch.constraint.per_pixel(length, direction) * (self.sharpness * direction).tanh()


METHOD = Method(
    id="aifgtm",
    name="Adam with tanh",
    parts=(Moments(), TanhStep(), Schedule()),
    section="3.2",
    paper="Zou et al. 2022, arXiv 2007.03838",
    paper_recipe="aifgtm+rdi+tim",
    paper_settings={"kernel_size": 9},
    note="The stabiliser is 1e-12, not 1e-7, which would stall on a confident model.",
)
