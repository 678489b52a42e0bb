"""The objective's gradient, through every view and every surrogate."""

from collections.abc import Iterable, Iterator
from itertools import islice, product
from typing import TypeVar

import torch
from torch import Tensor

from transfer_lib.engine.batch import Batch
from transfer_lib.engine.objectives import CrossEntropy, Fusion
from transfer_lib.engine.parts import Objective, View
from transfer_lib.engine.recipe import Recipe
from transfer_lib.engine.surrogate import Outputs

T = TypeVar("T")


def objective_of(recipe: Recipe) -> Objective:
    return recipe.sole(CrossEntropy(), Objective)


def groups_of(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while group := list(islice(remaining, size)):
        yield group


class RecipeGradient:
    """Copies share a forward pass while they fit in it, and take turns beyond that."""

    def __init__(self, recipe: Recipe, batch: Batch) -> None:
        self._batch = batch
        self._views = recipe.every(View)
        self._objective = objective_of(recipe)
        self._fusion = recipe.sole(Fusion())
        self._layers = {each: self._objective.layers(each.model) for each in batch.surrogates}

    def __call__(self, points: Tensor | Iterable[Tensor], only: int | None = None) -> Tensor:
        copies = list(product(*(range(view.copies) for view in self._views)))
        points = [points] if isinstance(points, Tensor) else points
        jobs = ((point, copy) for point in points for copy in copies)
        total, count = torch.zeros_like(self._batch.clean), 0
        for group in groups_of(jobs, self._batch.copies_per_pass):
            leaves = [point.detach().requires_grad_() for point, _ in group]
            seen = [self._view(leaf, copy) for leaf, (_, copy) in zip(leaves, group, strict=True)]
            score = self._score(seen, only)
            if score.requires_grad:
                for gradient in torch.autograd.grad(score, leaves, materialize_grads=True):
                    total += gradient
            count += len(group)
        return total.div_(count).nan_to_num_(0, 0, 0)

    def _view(self, images: Tensor, copy: tuple[int, ...]) -> Tensor:
        for view, number in zip(self._views, copy, strict=True):
            images = view(images, number, self._batch)
        return images

    def _score(self, seen: list[Tensor], only: int | None) -> Tensor:
        """A sum over images, so that no image's gradient depends on the others."""
        batch, objective = self._batch, self._objective
        surrogates = batch.surrogates if only is None else [batch.surrogates[only]]
        images = seen[0] if len(seen) == 1 else torch.cat(seen)
        members = [each(images, self._layers[each], objective.uses_logits) for each in surrogates]
        scores = []
        for start in range(0, len(images), len(batch.clean)):
            rows = slice(start, start + len(batch.clean))
            outputs = [
                Outputs(each.logits[rows], [map_[rows] for map_ in each.features], each.surrogate)
                for each in members
            ]
            scores.append(self._fusion(outputs, objective, batch))
        return torch.cat(scores).sum()
