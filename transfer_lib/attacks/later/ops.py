"""Operator-perturbation sampling: noisy neighbours, each seen through random chains of changes."""

from dataclasses import dataclass
from functools import partial

from numpy.random import Generator
from torch import Tensor

from transfer_lib.attacks.later import _operators as change
from transfer_lib.attacks.optimisers.mi import Momentum
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.gradient import through
from transfer_lib.engine.parts import Estimator, Gradient, Schedule, at_least, sample_count
from transfer_lib.engine.recipe import Method

OPERATORS: list[change.Operator] = [
    change.unchanged,
    *(partial(change.flipped, (axis,)) for axis in (2, 3)),
    *(partial(change.rolled, axis) for axis in (2, 3)),
    *(partial(change.rotated, angle) for angle in (5, -5, 15, -15, 45, -45, 90, -90, 180)),
    *(partial(change.dimmed, 1 / divisor) for divisor in range(2, 9)),
    *(partial(change.shrunk, tenths / 10) for tenths in range(11, 30, 2)),
]
_RADII = 6


@dataclass(frozen=True)
class OperatorSampling(Estimator):
    pictorial = True

    neighbours: int = sample_count(30, fewest=1)
    chains: int = sample_count(30, fewest=1)  # for each neighbour
    radius: float = 3.0  # the largest, in units of eps

    def __post_init__(self) -> None:
        at_least(self, neighbours=0, chains=0, radius=0)

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return steps * self.neighbours * self.chains * copies * surrogates

    def __call__(self, point: Tensor, gradient: Gradient, batch: Batch) -> Tensor:
        total, draws = gradient(point), batch.draws("ops")
        for far in batch.neighbours(point, self.radius, self.neighbours):
            shares = draws.each(lambda rng: [(1 + int(rng.integers(_RADII))) / _RADII])
            near = point.lerp(far, shares[:, :, None, None]).requires_grad_()
            for _ in range(self.chains):
                total += through(gradient, change.one_by_one(_chain, near, draws), near)
        return total / (1 + self.neighbours * self.chains)


def _chain(image: Tensor, rng: Generator) -> Tensor:
    drawn = rng.integers(len(OPERATORS), size=rng.integers(2, 5))
    return change.chained([OPERATORS[each] for each in drawn], image, rng)


METHOD = Method(
    id="ops",
    name="Operator-perturbation sampling",
    parts=(OperatorSampling(), Momentum(), Schedule()),
    section="later",
    paper="Guo et al., CVPR 2025",
    note="Noise and chains are drawn afresh for each image, not from pools made in advance. "
    "Rotations are bilinear, and a resize-and-pad is one resize.",
)
