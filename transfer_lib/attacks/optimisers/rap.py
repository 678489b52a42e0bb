"""Reverse perturbation: take the gradient at the nearby point where the attack does worst."""

from dataclasses import dataclass, replace

from torch import Tensor

from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Gradient, Probe, Schedule, at_least, sample_count, within_unit
from transfer_lib.engine.recipe import Method


@dataclass(frozen=True)
class ReversePerturbation(Probe):
    reverse_steps: int = sample_count(8, fewest=2)
    reverse_radius: float = 1.0  # in units of eps
    late_start: float = 0.25  # the share of the steps that run without it

    def __post_init__(self) -> None:
        at_least(self, reverse_steps=1, reverse_radius=0)
        within_unit(self, "late_start")

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return (steps - int(self.late_start * steps)) * self.reverse_steps * copies * surrogates

    def __call__(self, point: Tensor, gradient: Gradient, batch: Batch) -> Tensor:
        if batch.step < int(self.late_start * batch.steps):
            return point
        ball = replace(batch.constraint, eps=self.reverse_radius * batch.constraint.eps)
        worst = ball.project(point + ball.random_inside(batch.draws("reverse"), point), point)
        for _ in range(self.reverse_steps):
            step = ball.eps / self.reverse_steps * ball.steepest(gradient(worst))
            worst = ball.project(worst - step, point)
        return worst


METHOD = Method(
    id="rap",
    name="Reverse adversarial perturbation",
    parts=(ReversePerturbation(), Schedule(steps=400, least_step=1 / 8)),
    section="3.2",
    paper="Qin et al. 2022, arXiv 2210.05968",
    note="The default is the late-start form, from step 100 of 400. late_start=0 is plain RAP.",
    erratum="The survey's inner maximisation minimises, and its outer minimisation maximises.",
)
