"""The one loop that every gradient attack runs."""

from collections.abc import Callable

import torch
from torch import Tensor

from transfer_lib.core.pixels import PER_IMAGE
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.edits import edited
from transfer_lib.engine.gradient import RecipeGradient, objective_of
from transfer_lib.engine.parts import (
    Edit,
    Estimator,
    Gradient,
    Objective,
    Probe,
    Start,
    Step,
    Update,
    View,
)
from transfer_lib.engine.recipe import Recipe


def climb(
    recipe: Recipe,
    batch: Batch,
    on_step: Callable[[int], object],
    gradient: Gradient | None = None,
) -> tuple[Tensor, Tensor]:
    """Return the 8-bit adversarial images, and which of them met a step with no direction.

    Nothing here reads a tensor's values, so a GPU never has to wait for the host. Give `gradient`
    where the surrogates do not see the batch itself, as with a patch or a texture.
    """
    clean, constraint = batch.clean, batch.constraint
    estimate, step = recipe.sole(Estimator()), recipe.sole(Step())
    updates = sorted(recipe.every(Update), key=lambda update: update.order)
    edits = recipe.every(Edit)
    preparing: list[Estimator | Edit | View | Objective] = [
        estimate, *edits, *recipe.every(View), objective_of(recipe)
    ]  # fmt: skip
    gradient = gradient or RecipeGradient(recipe, batch)
    stalled = torch.zeros(len(clean), dtype=torch.bool, device=clean.device)

    with edited(edits, batch):
        for part in preparing:
            part.prepare(batch)
        start = recipe.sole(Start())
        batch.adversarial = start(batch).detach()
        if not (start.may_leave_ball and batch.steps):
            batch.adversarial = constraint.project(batch.adversarial, clean)
        for number in range(batch.steps):
            batch.step, point = number, batch.adversarial
            for probe in recipe.every(Probe):
                point = probe(point, gradient, batch)
            direction = estimate(point, gradient, batch)
            stalled |= direction.abs().amax(PER_IMAGE) == 0
            for update in updates:
                direction = update(direction, batch)
            moved = batch.adversarial + step(direction, batch)
            batch.adversarial = constraint.project(moved.detach(), clean)
            on_step(len(clean))
    return constraint.round(batch.adversarial, clean), stalled
