"""Common weakness: a step back, then a walk through the members, whose net move is the gradient."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from transfer_lib.attacks.baselines.pgd import RandomStart
from transfer_lib.attacks.optimisers.mi import Momentum
from transfer_lib.core.errors import require
from transfer_lib.core.pixels import PER_IMAGE
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.constraints import L2
from transfer_lib.engine.parts import Estimator, Gradient, Schedule, at_least
from transfer_lib.engine.recipe import Method
from transfer_lib.models.classifier import Classifier


@dataclass(frozen=True)
class CommonWeakness(Estimator):
    step_back: float = 1 / 15  # in units of eps
    inner_step: float = 250.0  # an L2 length
    inner_decay: float = 1.0

    def __post_init__(self) -> None:
        at_least(self, step_back=0, inner_step=0, inner_decay=0)

    def resolve(self, models: Sequence[Classifier], targeted: bool) -> dict[str, Any]:
        require(len(models) > 1, "cwa needs an ensemble. Pass a list of two or more surrogates.")
        return {}

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return steps * copies * surrogates

    def __call__(self, point: Tensor, gradient: Gradient, batch: Batch) -> Tensor:
        ball, momentum = batch.constraint, batch.memory.get("inner momentum", 0)
        inner = batch.moved(point, -gradient(point), self.step_back * ball.eps)
        for member in range(len(batch.surrogates)):
            momentum = self.inner_decay * momentum + L2(1).steepest(gradient(inner, member))
            inner = ball.project(inner + self.inner_step * momentum, batch.clean)
        batch.memory["inner momentum"] = momentum
        # Without any gradient, all that the walk has found is the projection's rounding.
        found: Tensor = (inner - point) * momentum.abs().amax(PER_IMAGE, keepdim=True).sign()
        return found


METHOD = Method(
    id="cwa",
    name="Common weakness",
    parts=(RandomStart(), CommonWeakness(), Momentum(), Schedule(least_step=1 / 5)),
    section="later",
    paper="Chen et al. 2023, arXiv 2303.09105",
    needs="an ensemble",
    note="The net move is normalised for each image, where TransferAttack normalises the batch's.",
)
