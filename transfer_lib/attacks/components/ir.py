"""Interaction reduction: penalise parts of a perturbation that only work together."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor

from transfer_lib.core.resampling import resize
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import (
    Estimator,
    Gradient,
    Objective,
    Schedule,
    at_least,
    sample_count,
)
from transfer_lib.engine.randomness import Draws
from transfer_lib.engine.recipe import Method
from transfer_lib.engine.surrogate import Outputs


@dataclass(frozen=True)
class Margin(Objective):
    """How far a rival class leads, or the target does. A step's first call picks the rival."""

    def __call__(self, outputs: Outputs, batch: Batch) -> Tensor:
        if "rival" not in batch.memory:
            batch.memory["rival"] = batch.rival_logits(outputs.logits).argmax(1, keepdim=True)
        rival = outputs.logits.gather(1, batch.memory["rival"])[:, 0]
        return batch.sign * (batch.interest_logit(outputs.logits) - rival)


def cell_mask(draws: Draws, like: Tensor, grid: int, cells: int) -> Tensor:
    """For each image, 1 on a random set of grid cells, drawn with replacement."""

    def draw(rng: np.random.Generator) -> Any:
        return np.isin(np.arange(grid**2), rng.integers(grid**2, size=cells)).tolist()

    chosen = draws.each(draw).view(-1, 1, grid, grid)
    return resize(chosen, (like.shape[2], like.shape[3]), "nearest")


@dataclass(frozen=True)
class LessInteraction(Estimator):
    sets: int = sample_count(32, fewest=1)
    interaction_weight: float = 1.0
    grid: int = 16
    cells: int = 32

    def __post_init__(self) -> None:
        at_least(self, sets=1, grid=1, cells=1)

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return steps * (1 + 2 * self.sets) * copies * surrogates

    def __call__(self, point: Tensor, gradient: Gradient, batch: Batch) -> Tensor:
        # I = v(all) - v(inside) - v(outside) + v(none), and the last has no gradient.
        batch.memory.pop("rival", None)
        interaction = gradient(point, objective=Margin())
        for _ in range(self.sets):
            inside = cell_mask(batch.draws("cells"), point, self.grid, self.cells)
            for mask in (inside, 1 - inside):
                part = gradient(batch.clean.lerp(point, mask), objective=Margin())
                interaction.addcmul_(mask, part, value=-1 / self.sets)
        return gradient(point) - self.interaction_weight * interaction


METHOD = Method(
    id="ir",
    name="Interaction reduction",
    parts=(LessInteraction(), Schedule(steps=100, least_step=1 / 8)),
    section="3.4",
    paper="Wang et al. 2021, arXiv 2010.04055",
    note="The targeted form, on the target's lead over its best rival, is our choice.",
)
