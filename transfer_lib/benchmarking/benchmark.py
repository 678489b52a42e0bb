"""The public call that compares methods over a grid."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import pandas as pd

from transfer_lib.benchmarking import tables, typesetting
from transfer_lib.benchmarking.grid import Cell, Entry, Grid, named_methods, once
from transfer_lib.core.errors import require, unknown
from transfer_lib.core.files import write_whole
from transfer_lib.core.pixels import in_levels
from transfer_lib.core.runtime import Device, choose_device, choose_precision
from transfer_lib.data.folder import given_images
from transfer_lib.data.imageset import ImageSet
from transfer_lib.engine.constraints import constraint_for
from transfer_lib.evaluation.results import Results
from transfer_lib.evaluation.score_files import write_csv
from transfer_lib.evaluation.scoring import score
from transfer_lib.evaluation.victims import Victims, named_models
from transfer_lib.figures.grid_costs import success_against_cost
from transfer_lib.models.classifier import Classifier
from transfer_lib.models.label_space import check_model
from transfer_lib.models.loading import Model, listed, load_model
from transfer_lib.models.prediction import targets_for
from transfer_lib.runs.folder import data_facts, folder_name, writing
from transfer_lib.runs.runner import Runner
from transfer_lib.runs.workers import workers_at

_COSTS = ["passes", "training_passes", "queries", "over_budget"]


@dataclass(frozen=True)
class Benchmark:
    """`table`, `means` and `outcomes` are the CSV files in `folder`."""

    folder: Path
    table: pd.DataFrame = field(repr=False)
    means: pd.DataFrame = field(repr=False)
    outcomes: pd.DataFrame = field(repr=False)
    sheets: list[typesetting.Sheet] = field(repr=False)
    new_attacks: int

    def _repr_markdown_(self) -> str:
        return typesetting.markdown(self.sheets)


def benchmark(
    methods: Sequence[Entry] | Mapping[str, Entry],
    surrogates: Model | Sequence[Model | Sequence[Model]],
    victims: Victims,
    data: str | Path | ImageSet,
    out: str | Path,
    *,
    eps: float | str | Sequence[float | str] | None = None,
    budgets: float | Sequence[float] = 50,
    seeds: int | Sequence[int] = 0,
    baseline: str | None = None,
    norm: str = "linf",
    targeted: bool = False,
    precision: str = "auto",
    device: Device = None,
    check_labels: bool = True,
    ray_address: str | None = None,
) -> Benchmark:
    """Run every method from every surrogate at every eps, budget and seed, against every victim.

    Args:
        methods: a list, or a dictionary that names them. Each is anything that `attack` takes,
            or a pair of that and a dictionary of its settings.
        surrogates: anything that `load_model` takes. A list within the list is an ensemble.
        victims: a list of models, or a dictionary that names them.
        data: a folder, or an image set.
        out: the run folder. The same call resumes there, and a wider grid adds to it.
        baseline: the method that the others are tested against; by default, the first.
        targeted: aim at the data's targets, or else at the class half-way round from the label.
        ray_address: HOST:PORT of a Ray cluster to do the work.
    """
    photos = given_images(data)
    balls = [constraint_for(norm, each, photos.load([0])) for each in _several(eps)]
    choose_precision(precision, choose_device("cpu"))
    for budget in _several(budgets):
        require(
            isinstance(budget, Real) and 1 <= float(budget) < 1e9,
            f"A budget is 1 or more, not {budget!r}.",
        )
    for seed in _several(seeds):
        require(isinstance(seed, Integral), f"A seed is a whole number, not {seed!r}.")
    configured = named_methods(methods if isinstance(methods, Mapping) else _several(methods))
    if baseline is not None and baseline not in configured:
        raise unknown("baseline", baseline, configured)

    with writing(out, "benchmark", [photos]) as run:
        grid = Grid(
            configured,
            *_models(surrogates, victims),
            eps=[ball.eps for ball in balls],
            budgets=[int(each) if each == int(each) else float(each) for each in _several(budgets)],
            seeds=[int(each) for each in _several(seeds)],
            norm=balls[0].norm if balls else norm,
            precision=precision,
        )
        sources = [model for each in grid.surrogates.values() for model in each]
        goal = "targeted" if targeted else "untargeted"
        fixed = data_facts(photos) | {"the goal": goal}
        run.check(facts := fixed | grid.facts())
        target = targets_for(sources[0], photos, "cpu") if targeted else None
        grid.jobs(photos, target)  # a mistake should show before any long work
        for model in dict.fromkeys([*sources, *grid.victims.values()]):
            check_model(model, photos, target, check_labels)

        with workers_at(ray_address, device) as workers:
            run.claim(fixed)
            runner, clean = Runner(run, workers, device), run.store_clean(photos)
            jobs = grid.jobs(clean, target)
            cells = {_folder(cell, runner.key(job)): cell for cell, job in jobs.items()}
            new = sum(not run.adversarial_folder(name).exists() for name in cells)
            made = runner.attack({name: jobs[cell] for name, cell in cells.items()})
            results = score(made, clean, grid.victims, check_labels=False, judge=runner)

        baseline = baseline or next(iter(grid.methods))
        outcomes = _with_cells(results, cells, clean)
        table, means = tables.by_victim(outcomes, baseline), tables.means(outcomes, baseline)
        sheets = list(typesetting.sheets(table, means, baseline, grid.norm, goal))
        run.claim(facts)
        run.store_scores(results)
        outcomes = outcomes.drop(columns=_COSTS)
        for name, frame in (("outcomes", outcomes), ("table", table), ("means", means)):
            write_csv(run.root / f"{name}.csv", frame)
        write_whole(run.root / "table.md", typesetting.markdown(sheets))
        write_whole(run.root / "table.tex", typesetting.latex(sheets))
        write_whole(run.root / "cost.png", success_against_cost(means, grid.norm).content)
        run.claim(facts, attacks={name: cell._asdict() for name, cell in cells.items()})
    return Benchmark(run.root, table, means, outcomes, sheets, new)


def _several(values: Any) -> list[Any]:
    return list(values) if isinstance(values, list | tuple | range) else [values]


def _models(
    surrogates: Model | Sequence[Model | Sequence[Model]], victims: Victims
) -> tuple[dict[str, list[Classifier]], dict[str, Classifier]]:
    load = cache(load_model)  # once, even if it is both a surrogate and a victim
    groups = [[load(model) for model in listed(each)] for each in _several(surrogates)]
    names = [" + ".join(model.name for model in each) for each in groups]
    once("surrogates", names)
    if isinstance(victims, Mapping):
        loaded: Victims = {name: load(model) for name, model in victims.items()}
    else:
        loaded = [load(model) for model in listed(victims)]
    return dict(zip(names, groups, strict=True)), dict(named_models(loaded))


def _folder(cell: Cell, key: str) -> str:
    levels = in_levels(cell.eps).removesuffix("/255")
    words = (f"eps{levels}", f"budget{cell.budget:g}", f"seed{cell.seed}")
    return folder_name(cell.method, cell.surrogate, *words, key=[key, cell.method])


def _with_cells(results: Results, cells: Mapping[str, Cell], clean: ImageSet) -> pd.DataFrame:
    """The outcomes, each with its place in the grid, its cost and its file."""
    about = pd.DataFrame(
        {"attack": name} | cell._asdict() | {key: results.cost(name)[key] for key in _COSTS}
        for name, cell in cells.items()
    )
    outcomes = about.merge(results.outcomes, on="attack")
    files = outcomes["image"].map(dict(enumerate(clean.ids)))
    outcomes.insert(list(outcomes).index("image") + 1, "file", files)
    return outcomes
