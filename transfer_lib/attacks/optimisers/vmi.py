"""Variance tuning: correct the gradient by how it differed from its neighbours' a step ago."""

from dataclasses import dataclass

from torch import Tensor

from transfer_lib.attacks.optimisers.mi import Momentum
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Estimator, Gradient, Schedule, at_least, sample_count
from transfer_lib.engine.recipe import Method


@dataclass(frozen=True)
class VarianceTuning(Estimator):
    neighbours: int = sample_count(20, fewest=1)
    radius: float = 1.5  # in units of eps

    def __post_init__(self) -> None:
        at_least(self, neighbours=1, radius=0)

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return (steps - 1) * self.neighbours * copies * surrogates

    def __call__(self, point: Tensor, gradient: Gradient, batch: Batch) -> Tensor:
        here = gradient(point)
        tuned: Tensor = here + batch.memory.get("variance", 0)
        if batch.step + 1 < batch.steps:
            near = batch.neighbours(batch.adversarial, self.radius, self.neighbours)
            batch.memory["variance"] = gradient(near) - here
        return tuned


METHOD = Method(
    id="vmi",
    name="Variance tuning",
    parts=(VarianceTuning(), Momentum(), Schedule()),
    section="3.2",
    equation="19",
    paper="Wang and He 2021, arXiv 2103.15571",
    note="The last step's neighbours would never be used, so they are not evaluated.",
    erratum="The neighbours' radius is beta times eps, not beta.",
)
