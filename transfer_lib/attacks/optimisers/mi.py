"""Momentum: m = decay * m + g / mean|g|."""

from dataclasses import dataclass

from torch import Tensor

from transfer_lib.engine.batch import Batch
from transfer_lib.engine.constraints import normalised
from transfer_lib.engine.parts import Schedule, Update, at_least
from transfer_lib.engine.recipe import Method

CARRIED = "carried momentum"


@dataclass(frozen=True)
class Momentum(Update):
    sole_role = "the momentum"
    order = 0

    decay: float = 1.0

    def __post_init__(self) -> None:
        at_least(self, decay=0)

    def __call__(self, direction: Tensor, batch: Batch) -> Tensor:
        momentum: Tensor = normalised(direction) + batch.memory.get(CARRIED, 0)
        batch.memory[CARRIED] = self.decay * momentum
        return momentum


METHOD = Method(
    id="mi",
    name="Momentum",
    parts=(Momentum(), Schedule()),
    section="3.2",
    equation="18",
    paper="Dong et al. 2018, arXiv 1710.06081",
)
