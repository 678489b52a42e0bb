"""The control: the whole budget, spent in a random direction."""

from dataclasses import dataclass

from torch import Tensor

from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Schedule, Start
from transfer_lib.engine.recipe import Method


@dataclass(frozen=True)
class RandomNoise(Start):
    def __call__(self, batch: Batch) -> Tensor:
        return batch.clean + batch.constraint.random_on_edge(batch.draws("noise"), batch.clean)


METHOD = Method(
    id="noise",
    name="Random noise",
    parts=(RandomNoise(), Schedule(steps=0, fixed=True)),
    section="2.3",
    paper="Szegedy et al. 2013, arXiv 1312.6199",
    note="A control, not an attack: random signs, or under L2 a Gaussian direction.",
)
