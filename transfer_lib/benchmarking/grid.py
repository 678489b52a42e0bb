"""The axes of a benchmark, checked, and the jobs that they span."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from torch import Tensor

from transfer_lib.core.errors import InputError, require, some
from transfer_lib.core.pixels import in_levels
from transfer_lib.core.provenance import Record
from transfer_lib.data.imageset import ImageSet
from transfer_lib.engine.recipe import Joinable, Recipe
from transfer_lib.engine.request import Request
from transfer_lib.models.classifier import Classifier
from transfer_lib.registry import recipe_for
from transfer_lib.runs.jobs import Job

# A method, alone or with its settings.
Entry = str | Joinable | tuple[str | Joinable, Mapping[str, Any]]
Configured = tuple[Recipe, dict[str, Any]]


class Cell(NamedTuple):
    surrogate: str
    eps: float
    budget: float
    method: str
    seed: int


@dataclass(frozen=True)
class Grid:
    methods: dict[str, Configured]
    surrogates: dict[str, list[Classifier]]
    victims: dict[str, Classifier]
    eps: list[float]
    budgets: list[float]
    seeds: list[int]
    norm: str
    precision: str

    def __post_init__(self) -> None:
        for axis in ("methods", "surrogates", "victims", "eps", "budgets", "seeds"):
            require(getattr(self, axis), f"The benchmark has no {axis}. Give one or more.")
        for axis in ("eps", "budgets", "seeds"):
            once(axis, getattr(self, axis))

    def jobs(self, data: ImageSet, target: Tensor | None) -> dict[Cell, Job]:
        jobs = {}
        for surrogate, method in self._fitting(target is not None):
            for eps, budget, seed in product(self.eps, self.budgets, self.seeds):
                cell = Cell(surrogate, eps, budget, method, seed)
                recipe, models = self.methods[method][0], self.surrogates[surrogate]
                jobs[cell] = Job(recipe, self._request(cell), models, data, target)
        return jobs

    def facts(self) -> Record:
        """A later run in the same folder may add to these, and change none."""
        models = {f"the victim {name}": [model] for name, model in self.victims.items()}
        models |= {f"the surrogate {name}": each for name, each in self.surrogates.items()}
        present = [
            *(f"the method {name}" for name in self.methods),
            *(f"eps {in_levels(each)}" for each in self.eps),
            *(f"the budget {each:g}" for each in self.budgets),
            *(f"the seed {each}" for each in self.seeds),
        ]
        return (
            {"the norm": self.norm, "the precision": self.precision}
            | {name: [model.identity() for model in each] for name, each in models.items()}
            | dict.fromkeys(present, True)
        )

    def _request(self, cell: Cell) -> Request:
        settings = dict(self.methods[cell.method][1])
        return Request(
            eps=cell.eps,
            norm=self.norm,
            budget=cell.budget,
            step_size=settings.pop("step_size", None),
            seed=cell.seed,
            precision=self.precision,
            settings=settings,
        )

    def _fitting(self, targeted: bool) -> Iterator[tuple[str, str]]:
        """A method may suit only some surrogates, as one for ViTs does. It must suit one."""
        refusals: dict[str, dict[str, InputError]] = {name: {} for name in self.methods}
        for surrogate, method in product(self.surrogates, self.methods):
            request = self._request(Cell(surrogate, self.eps[0], self.budgets[0], method, 0))
            try:
                request.resolved(self.methods[method][0], self.surrogates[surrogate], targeted)
            except InputError as error:
                refusals[method][surrogate] = error
            else:
                yield surrogate, method
        for method, errors in refusals.items():
            for surrogate, refusal in errors.items():
                require(len(errors) < len(self.surrogates), f"{method}: {refusal}")
                warnings.warn(f"{method} is left out on {surrogate}: {refusal}", stacklevel=4)


def named_methods(entries: Sequence[Entry] | Mapping[str, Entry]) -> dict[str, Configured]:
    if isinstance(entries, Mapping):
        return {str(name): _configured(entry) for name, entry in entries.items()}
    found = [_configured(entry) for entry in entries]
    names = [default_name(*each) for each in found]
    once("methods", names)
    return dict(zip(names, found, strict=True))


def default_name(recipe: Recipe, settings: Mapping[str, Any]) -> str:
    brief = (int, float, str, list, tuple, Path)
    shown = [f"{key}={value}" for key, value in settings.items() if isinstance(value, brief)]
    return " ".join([recipe.name, *shown])


def _configured(entry: Entry) -> Configured:
    method, settings = entry if isinstance(entry, tuple) else (entry, {})
    return recipe_for(method), dict(settings)


def once(axis: str, values: Iterable[object]) -> None:
    every = list(values)
    repeated = {str(each) for each in every if every.count(each) > 1}
    require(
        not repeated, f"The {axis} hold {some(sorted(repeated))} twice. Keep one, or name= each."
    )
