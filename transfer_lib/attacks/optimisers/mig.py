"""Momentum on integrated gradients of the class's probability."""

from dataclasses import dataclass

from torch import Tensor

from transfer_lib.attacks.optimisers.mi import Momentum
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.objectives import like_probability
from transfer_lib.engine.parts import (
    Estimator,
    Gradient,
    Objective,
    Schedule,
    at_least,
    sample_count,
)
from transfer_lib.engine.recipe import Method
from transfer_lib.engine.surrogate import Outputs


@dataclass(frozen=True)
class Probability(Objective):
    def __call__(self, outputs: Outputs, batch: Batch) -> Tensor:
        return batch.sign * like_probability(outputs.logits, batch)


@dataclass(frozen=True)
class FromBlack(Estimator):
    points: int = sample_count(20, fewest=2)

    def __post_init__(self) -> None:
        at_least(self, points=1)

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return steps * (self.points - 1) * copies * surrogates

    def __call__(self, point: Tensor, gradient: Gradient, batch: Batch) -> Tensor:
        return point * gradient(point * ((n + 1) / self.points) for n in range(self.points))


METHOD = Method(
    id="mig",
    name="Momentum integrated gradients",
    parts=(FromBlack(), Probability(), Momentum(), Schedule(steps=25)),
    section="3.2",
    paper="Ma et al., ICCV 2023",
    note="It follows two third-party ports; we could not check the paper.",
    erratum="Implementation invariance holds between networks that compute the same function. It "
    "promises nothing across different models.",
)
