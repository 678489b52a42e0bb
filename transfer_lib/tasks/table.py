"""The table that `evaluate` returns."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import torch
from scipy.stats import DegenerateDataWarning

from transfer_lib.core.errors import require
from transfer_lib.modalities.examples import Examples
from transfer_lib.tasks.measures import Hearing, Score, Scores

if TYPE_CHECKING:
    from transfer_lib.tasks.task import Task

_UNKNOWN = Score(np.nan, np.nan, np.nan, 0)


def score_table(
    task: "Task",
    sets: Mapping[str, Examples],
    clean: Examples,
    victims: Sequence[Any],
    device: torch.device,
) -> pd.DataFrame:
    require(sets and victims, "Give one attack and one victim, or more.")
    for name, attacked in sets.items():
        require(
            len(attacked) == len(clean) and list(attacked.origins or clean.keys) == clean.keys,
            f"{name} was not made from these {len(clean)} clean inputs. Give those that it was.",
        )
    with warnings.catch_warnings(action="ignore", category=DegenerateDataWarning):
        rows = [row for model in victims for row in _rows(task, sets, clean, model, device)]
    order = {name: place for place, name in enumerate(sets)}
    return pd.DataFrame(sorted(rows, key=lambda row: order[row["attack"]]))


def _rows(
    task: "Task", sets: Mapping[str, Examples], clean: Examples, model: Any, device: torch.device
) -> Iterator[dict[str, Any]]:
    judge, identity = task.judge(model, device), model.identity()
    # Attacks share their clean inputs, and often their noise.
    heard: dict[str, Sequence[Any]] = {}
    scored: dict[tuple[str, int], Scores] = {}

    def ask(data: Examples) -> Sequence[Any]:
        key = data.describe()["sha256"]
        if key not in heard:
            heard[key] = judge(data)
        return heard[key]

    before = ask(clean)
    truths = clean.truths or [task.reference(each) for each in before]

    def scores(inputs: Sequence[Any] | None, aims: Sequence[Any] | None) -> Scores:
        if inputs is None:
            return {}
        shown = clean if inputs is clean.inputs else replace(clean, inputs=inputs)
        key = (shown.describe()["sha256"], id(aims))
        if key not in scored:
            data = replace(clean, truths=truths, aims=aims)
            scored[key] = task.scores(Hearing(model, ask(shown), before, data, inputs, ask))
        return scored[key]

    for name, attacked in sets.items():
        sources = attacked.record.get("surrogates", [])
        columns = {"clean": clean.inputs, "noise": attacked.noise, "attacked": attacked.inputs}
        found = {column: scores(inputs, attacked.aims) for column, inputs in columns.items()}
        for measure, score in found["attacked"].items():
            row = {
                "attack": name,
                "victim": model.name,
                "white_box": any(each["parameters"] == identity["parameters"] for each in sources),
                "measure": measure,
                "count": score.total,
            }
            for column, own in found.items():
                names = (column, f"{column}_low", f"{column}_high")
                row |= dict(zip(names, own.get(measure, _UNKNOWN), strict=False))
            reference = "given" if clean.truths else "own clean answers"
            yield row | {"reference": reference, "passes": attacked.record.get("passes", np.nan)}
