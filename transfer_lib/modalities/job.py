"""One call's work: a recipe, its models and its examples, joined to the engine's loop."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from transfer_lib.core import runtime
from transfer_lib.core.errors import InputError, require
from transfer_lib.core.progress import progress
from transfer_lib.core.provenance import Record
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.budget import Fitted
from transfer_lib.engine.constraints import Constraint, LInfinity
from transfer_lib.engine.gradient import RecipeGradient, images_per_batch
from transfer_lib.engine.loop import climb
from transfer_lib.engine.randomness import Draws
from transfer_lib.engine.request import Request, prepare_surrogate
from transfer_lib.engine.surrogate import Surrogate
from transfer_lib.modalities.examples import Examples, check_classes
from transfer_lib.modalities.forms import Form

_ITEMS = "items"

# From the variable that is optimised, and the step: what the surrogates see, and of which examples.
Render = Callable[[Tensor, int], Iterable[tuple[Tensor, Examples]]]


def items_of(batch: Batch) -> Examples:
    """The truths and aims of the inputs in hand."""
    items: Examples = batch.memory[_ITEMS]
    return items


class _Unlabelled(Batch):
    """Refuses the parts that read a class, which would otherwise run on a made-up one."""

    def __post_init__(self) -> None:
        self.adversarial = self.clean

    def neighbours(self, centre: Tensor, radius: float, count: int) -> Iterator[Tensor]:
        """The same, for a ball whose reach may differ from input to input."""
        reach = self.constraint.per_pixel(radius * self.constraint.eps, centre)
        for _ in range(count):
            yield centre + reach * self.draws("neighbours").uniform_like(centre, -1, 1)

    def __getattribute__(self, name: str) -> Any:
        if name in ("labels", "host_labels", "host_interest"):
            raise InputError("A part of this attack needs class labels, which this task lacks.")
        return super().__getattribute__(name)


@dataclass
class Job:
    fitted: Fitted
    request: Request
    form: Form
    models: Sequence[Any]
    data: Examples
    classifies: bool = False  # whether truths and aims are class numbers
    labelled: bool = True  # if not, the truths are the first surrogate's clean answers
    # These are shared with every job that `on` makes from this one.
    notes: Record = field(default_factory=dict)  # what the method adds to its record
    stalled: set[str] = field(default_factory=set)
    counted: list[Any] = field(default_factory=list)  # whatever has spent `.passes`
    _surrogates: list[Surrogate] = field(default_factory=list)

    def on(self, data: Examples) -> "Job":
        return replace(self, data=data)

    def through(self, models: Sequence[Any]) -> "Job":
        return replace(self, models=models, _surrogates=[])

    @cached_property
    def device(self) -> torch.device:
        return runtime.choose_device(self.request.device)

    @cached_property
    def precision(self) -> str:
        return runtime.choose_precision(self.request.precision, self.device)

    @property
    def passes(self) -> float:
        return float(sum(each.passes for each in self.counted))

    @property
    def surrogates(self) -> list[Surrogate]:
        if not self._surrogates:
            for model in self.models:
                made = prepare_surrogate(self.fitted.recipe, model, self.sample, self.precision)
                self._surrogates.append(made)
                self.counted.append(made)
        return self._surrogates

    @cached_property
    def sample(self) -> Tensor:
        return next(self.form.batches(self.data.inputs, 1))[1].to(self.device)

    @cached_property
    def batch_size(self) -> int:
        pixels = max(model.pixels(self.sample) for model in self.models)
        return runtime.choose_batch_size(self.request.batch_size, self.device, pixels)

    def groups(self, rows: Iterable[int] | None = None) -> Iterator[tuple[Tensor, Examples]]:
        """Batches of one shape, on the device."""
        data = self.data if rows is None else self.data.take(rows)
        most = images_per_batch(self.fitted.recipe, self.batch_size)
        for chosen, inputs in self.form.batches(data.inputs, most):
            yield inputs.to(self.device), data.take(chosen)

    def outputs(self) -> Iterator[Tensor]:
        """The first surrogate's output for each input."""
        for inputs, _ in self.groups():
            with torch.no_grad():
                outputs = self.surrogates[0](inputs).logits
            yield from outputs

    def generators(self, purpose: str) -> list[np.random.Generator]:
        """A random stream for each input."""
        return Draws(self.request.seed, purpose, self.data.keys, self.device).on_host(lambda g: g)

    def batch(
        self,
        clean: Tensor,
        items: Examples,
        ball: Constraint | None = None,
        keys: Sequence[bytes] = (),
    ) -> Batch:
        ball = ball or self.form.ball(self.request, clean)
        labels, target = torch.zeros(len(clean), dtype=torch.long), None
        if self.classifies:
            for each in self.surrogates:
                named = [*(items.truths or ()), *(items.aims or ())]
                check_classes(named, each.classes, each.model.name)
            labels = torch.tensor(list(items.truths or ()))
            target = None if items.aims is None else torch.tensor(list(items.aims))
        return (Batch if self.classifies else _Unlabelled)(
            clean=clean,
            labels=labels,
            target=target,
            constraint=ball,
            surrogates=self.surrogates,
            steps=self.fitted.steps,
            step_size=self.request.step_length(self.fitted, ball.eps),
            seed=int(self.request.seed),
            keys=keys or self.form.keys(clean),
            batch_size=self.batch_size,
            memory={_ITEMS: items},
        )

    def climb(self) -> Iterator[Tensor]:
        """Each input, after the recipe's loop."""
        recipe = self.fitted.recipe
        with progress(recipe.name, len(self.data) * self.fitted.steps, "step") as bar:
            for clean, items in self.groups():
                made, stuck = climb(recipe, self.batch(clean, items), bar.update)
                self.stalled.update(items.ids[row] for row in stuck.nonzero()[:, 0].tolist())
                yield from map(self.form.unpack, made)

    def noise(self) -> Iterator[Tensor]:
        """Each input, with the whole bound spent in a random direction."""
        for _, clean in self.form.batches(self.data.inputs, 1):
            ball = self.form.ball(self.request, clean)
            draws = Draws(self.request.seed, "noise", self.form.keys(clean), clean.device)
            moved = ball.project(clean + ball.random_on_edge(draws, clean), clean)
            yield self.form.unpack(ball.round(moved, clean)[0])

    def gain(self, made: Tensor, items: Examples, step: int, **choices: Any) -> Tensor:
        """A number whose gradient, through whatever `made` these inputs, is the objective's."""
        keys = [f"{step}/{row}".encode() for row in range(len(made))]
        batch = self.batch(made.detach(), items, LInfinity(1), keys)
        batch.step, batch.seed = step, batch.seed + step
        return (made * RecipeGradient(self.fitted.recipe, batch)(made, **choices)).sum()

    def climb_through(self, start: Tensor, ball: Constraint, render: Render) -> Tensor:
        """The recipe's loop on a variable that the surrogates see only once it is rendered."""
        batch = self.batch(start.to(self.device), self.data[:1], ball)

        def gradient(points: Tensor | Iterable[Tensor], *args: Any, **choices: Any) -> Tensor:
            choices |= dict(zip(("only", "objective", "fusion"), args, strict=False))
            found = []
            for point in [points] if isinstance(points, Tensor) else points:
                leaf = point.detach().requires_grad_()
                for made, items in render(leaf, batch.step):
                    self.gain(made, items, batch.step, **choices).backward()
                found.append(torch.zeros_like(leaf) if leaf.grad is None else leaf.grad)
            return torch.stack(found).mean(0)

        with progress(self.fitted.recipe.name, self.fitted.steps, "step") as bar:
            made, stuck = climb(self.fitted.recipe, batch, bar.update, gradient)
        self.stalled.update(self.data.ids[:1] if stuck.any() else ())
        return made

    def lesson(self, step: int, size: int) -> list[int]:
        """The rows to train on at a step. Each epoch has an order of its own."""
        require(size >= 1, f"A batch holds 1 example or more, not {size}.")
        size = min(size, len(self.data))
        epoch, place = divmod(step, len(self.data) // size)
        order = np.random.default_rng([self.request.seed % 2**63, epoch]).permutation(
            len(self.data)
        )
        return sorted(order[place * size : (place + 1) * size].tolist())
