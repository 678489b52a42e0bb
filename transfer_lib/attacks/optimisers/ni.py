"""Nesterov momentum: take the gradient where the momentum is about to lead."""

from dataclasses import dataclass

from torch import Tensor

from transfer_lib.attacks.optimisers.mi import CARRIED, Momentum
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Gradient, Probe, Schedule
from transfer_lib.engine.recipe import Method


@dataclass(frozen=True)
class LookAhead(Probe):
    def __call__(self, point: Tensor, gradient: Gradient, batch: Batch) -> Tensor:
        reach = batch.constraint.per_pixel(batch.step_size, point)
        ahead: Tensor = point + reach * batch.memory.get(CARRIED, 0)
        return ahead


METHOD = Method(
    id="ni",
    name="Nesterov momentum",
    parts=(LookAhead(), Momentum(), Schedule()),
    section="3.2",
    paper="Lin et al. 2019, arXiv 1908.06281",
    erratum="The gradient is divided by its mean absolute value, as in the authors' code. With the "
    "printed L1 sum, the look-ahead vanishes and the method is mi.",
)
