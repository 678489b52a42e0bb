"""Iterative FGSM from a random point in the ball."""

from dataclasses import dataclass

from torch import Tensor

from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Schedule, Start
from transfer_lib.engine.recipe import Method


@dataclass(frozen=True)
class RandomStart(Start):
    def __call__(self, batch: Batch) -> Tensor:
        return batch.clean + batch.constraint.random_inside(batch.draws("start"), batch.clean)


METHOD = Method(
    id="pgd",
    name="Projected gradient descent",
    parts=(RandomStart(), Schedule(least_step=1 / 4)),
    section="3",
    equation="7",
    paper="Madry et al. 2017, arXiv 1706.06083",
    note="Steps are eps / 4, so that ten of them can cross the ball from any start.",
    erratum="Under Eq 7, the iterate at t + 1 is x plus the perturbation at t + 1, not at t.",
)
