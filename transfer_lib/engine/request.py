"""Running a recipe over a set of images: the checks before, and the record after."""

import hashlib
import warnings
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any

import torch
from torch import Tensor

from transfer_lib.core import runtime
from transfer_lib.core.errors import StalledWarning, require, some
from transfer_lib.core.pixels import digests, on_grid
from transfer_lib.core.progress import progress
from transfer_lib.core.provenance import FORMAT_VERSION, Record, versions
from transfer_lib.data.imageset import Classes, ImageSet, as_classes
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.budget import Fitted, fit
from transfer_lib.engine.checks import as_seed, check_shared_classes
from transfer_lib.engine.constraints import Constraint, constraint_for
from transfer_lib.engine.gradient import images_per_batch, objective_of
from transfer_lib.engine.loop import climb
from transfer_lib.engine.objectives import Fusion
from transfer_lib.engine.parts import Edit
from transfer_lib.engine.recipe import Recipe
from transfer_lib.engine.settings import plain
from transfer_lib.engine.surrogate import Surrogate
from transfer_lib.models.anatomy import check_layers
from transfer_lib.models.classifier import Classifier
from transfer_lib.models.label_space import check_against_labels, check_targets
from transfer_lib.models.prediction import predict
from transfer_lib.models.tuning import tune, untuned


@dataclass(frozen=True)
class Request:
    """The options of `attack`. `run` streams, so its memory does not grow with the images."""

    eps: float | str | None = None
    norm: str = "linf"
    budget: float | None = None
    steps: int | None = None
    step_size: float | None = None
    seed: int = 0
    precision: str = "auto"
    device: runtime.Device = None
    batch_size: int | None = None
    check_labels: bool = True
    settings: dict[str, Any] = field(default_factory=dict)

    def fitted(self, recipe: Recipe, surrogates: int) -> Fitted:
        as_seed(self.seed)
        require(surrogates, "The list of surrogates is empty. Give one or more.")
        if surrogates > 1 and not recipe.every(Fusion):
            recipe = recipe.with_parts(Fusion())
        options = ("target", *(each.name for each in fields(self) if each.name != "settings"))
        recipe = recipe.configure(self.settings, options)
        for part in recipe.parts:
            part.check_company(recipe.parts)
        return fit(recipe, surrogates, self.steps, self.budget, self.settings)

    def resolved(
        self, recipe: Recipe, models: Sequence[Classifier], targeted: bool
    ) -> tuple[Fitted, dict[str, Any]]:
        """The fitted recipe and the defaults that it chose, or an error if it suits no such job."""
        recipe.check_task("")
        fitted = self.fitted(recipe, len(models))
        recipe = fitted.recipe
        recipe.check_goal(targeted)
        chosen = {
            key: value
            for part in recipe.parts
            for key, value in part.resolve(models, targeted).items()
        }
        for model in models:
            require(model.differentiable, f"{model.name} has no gradient, so it is no surrogate.")
            _touched_layers(recipe, model)
        if len(models) > 1 and objective_of(recipe).layers(models[0]):
            chosen["fusion"] = "loss"  # all that features of different models allow
        return fitted, chosen

    def run(
        self,
        recipe: Recipe,
        models: Sequence[Classifier],
        data: ImageSet,
        target: Classes | None,
        write: Callable[[slice, Tensor], object],
    ) -> Record:
        """Attack `data` a batch at a time, hand each result to `write`, and return the record."""
        fitted, chosen = self.resolved(recipe, models, target is not None)
        recipe = fitted.recipe
        device = runtime.choose_device(self.device)
        precision = runtime.choose_precision(self.precision, device)

        with runtime.isolated(device):
            sample = data.load([0]).to(device)
            constraint = constraint_for(self.norm, self.eps, sample)
            step_size = self.step_length(fitted, constraint.eps)
            pixels = max(model.pixels(sample) for model in models)
            batch_size = runtime.choose_batch_size(self.batch_size, device, pixels)
            if self.batch_size is None and any(part.swaps_weights for part in recipe.parts):
                # Loading weights costs the same for any batch, so use the room bfloat16 saves.
                batch_size *= 4 // runtime.PRECISIONS[precision].itemsize
            surrogates = [prepare_surrogate(recipe, model, sample, precision) for model in models]
            labels, targets = self._classes(models, surrogates, data, target, device)

            stalled: list[int] = []
            queries: list[int] = []
            output_hash = hashlib.sha256()
            with progress(recipe.name, len(data) * fitted.steps, "step") as bar:
                for rows, clean in data.batches(images_per_batch(recipe, batch_size)):
                    _check_reachable(constraint, clean)
                    batch = Batch(
                        clean=clean.to(device),
                        labels=labels[rows],
                        target=None if targets is None else targets[rows],
                        constraint=constraint,
                        surrogates=surrogates,
                        steps=fitted.steps,
                        step_size=step_size,
                        seed=int(self.seed),
                        keys=digests(clean),
                        batch_size=batch_size,
                    )
                    adversarial, stuck = climb(recipe, batch, bar.update)
                    write(rows, adversarial)
                    queries += batch.queries
                    output_hash.update(b"".join(digests(adversarial)))
                    stalled += [rows.start + row for row in stuck.nonzero()[:, 0].tolist()]

        passes = sum(each.passes for each in surrogates) / len(data)
        record = {
            "format": FORMAT_VERSION,
            "method": recipe.name,
            "sections": list(recipe.sections),
            "parts": [type(part).__name__ for part in recipe.parts],
            "settings": plain(recipe.settings),
            "resolved": plain(chosen),
            "norm": constraint.norm,
            "eps": constraint.eps,
            "steps": fitted.steps,
            "step_size": step_size,
            "seed": int(self.seed),
            "budget": plain(self.budget),
            "passes": passes,
            "over_budget": self.budget is not None and bool(passes > self.budget),
            "stalled": stalled,
            "surrogates": [deepcopy(each.tuned.identity) for each in surrogates],
            "data": data.describe(),
            "sha256": output_hash.hexdigest(),
            "labels": "predicted" if data.labels is None else "given",
            "target": None if targets is None else targets.tolist(),
            "device": runtime.describe_device(device),
            "precision": precision,
            "batch_size": batch_size,
            "versions": versions(),
        }
        if queries:
            record["queries"] = queries
        return record

    def step_length(self, fitted: Fitted, eps: float) -> float:
        if self.step_size is None:
            return fitted.step_share * eps
        require(fitted.steps, f"{fitted.recipe.name} takes no steps. Leave out step_size=.")
        require(
            isinstance(self.step_size, Real) and 0 < self.step_size <= (2 * eps or 1),
            f"step_size={self.step_size!r} must be above 0 and at most twice eps={eps:g}. "
            "It is in pixel units: for 2 levels, write 2/255.",
        )
        return float(self.step_size)

    def _classes(
        self,
        models: Sequence[Classifier],
        surrogates: Sequence[Surrogate],
        data: ImageSet,
        target: Classes | None,
        device: torch.device,
    ) -> tuple[Tensor, Tensor | None]:
        """The labels and targets, checked against every surrogate."""
        targets = None if target is None else as_classes(target, len(data), "target")
        tuned = [each.tuned for each in surrogates]
        check_shared_classes(tuned)
        check_against_labels(tuned, data, targets, device, self.check_labels)
        labels = data.labels
        if labels is None:
            labels = (
                torch.stack([predict(each, data, device=device) for each in models])
                .sum(0)
                .argmax(1)
            )
        check_targets(data, labels, targets)
        return labels, targets


def prepare_surrogate(
    recipe: Recipe, model: Classifier, sample: Tensor, precision: str
) -> Surrogate:
    """A tuned copy of the model in which every layer that the recipe touches is intact."""
    if any(part.learns_weights for part in recipe.parts):
        return Surrogate(untuned(model, sample, precision))
    alone = any(part.swaps_weights for part in recipe.parts)
    return Surrogate(tune(model, sample, precision, _touched_layers(recipe, model), alone))


def _touched_layers(recipe: Recipe, model: Classifier) -> set[str]:
    layers = set(objective_of(recipe).layers(model))
    check_layers(model, sorted(layers))
    for edit in recipe.every(Edit):
        edited = edit.layers(model)
        require(
            edited or edit.optional,
            f"{type(edit).__name__} matches no layer of {model.name}. Name some.",
        )
        check_layers(model, filter(None, edited))  # "" is the whole network
        layers.update(() if edit.survives_folding else edited)
    return layers


def _check_reachable(constraint: Constraint, clean: Tensor) -> None:
    off_grid = constraint.size(on_grid(clean) - clean).max()
    require(
        constraint.admits(float(off_grid)),
        f"No 8-bit image is within eps={constraint.eps:g} of these images. "
        "Round them first: (images * 255).round() / 255.",
    )


def warn_of_shortfalls(record: Record, data: ImageSet) -> None:
    if record["stalled"]:
        warnings.warn(
            f"The gradient was zero or not finite for {len(record['stalled'])} of {len(data)} "
            f"images ({some(data.ids[row] for row in record['stalled'])}), so a low rate on them "
            "shows no robustness. Check that the surrogate is differentiable and returns logits.",
            StalledWarning,
            stacklevel=4,
        )
    if record["over_budget"]:
        warnings.warn(
            f"{record['method']} cannot fit a budget of {record['budget']}. It ran at "
            f"{record['passes']:g} passes, and is marked over_budget.",
            stacklevel=4,
        )
