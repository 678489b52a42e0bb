"""An audit's outcomes as rates, in the form of report.json."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from transfer_lib.auditing.defences import NONE
from transfer_lib.evaluation import statistics

Entry = dict[str, Any]


def rates(outcomes: pd.DataFrame, radii: Sequence[float]) -> list[Entry]:
    """Each defence has its own denominator: the photos that the model gets right behind it."""
    return [
        {"attacker": attacker, "defence": defence, "eps": eps}
        | _fooled(group, eps)
        | {"accuracy_left": float((_right(group) & ~(group["eps"] <= eps)).mean())}
        for (attacker, defence), group in outcomes.groupby(["attacker", "defence"], sort=False)
        for eps in radii
    ]


def clean_accuracy(outcomes: pd.DataFrame) -> list[Entry]:
    once = outcomes.drop_duplicates(["defence", "image"])
    return [
        {"defence": defence} | _share(int(_right(group).sum()), len(group))
        for defence, group in once.groupby("defence", sort=False)
    ]


def per_class(outcomes: pd.DataFrame, radii: Sequence[float], names: Sequence[str]) -> list[Entry]:
    entries = []
    for _, group in outcomes[outcomes["defence"] == NONE].groupby("label"):
        label = int(group["label"].iloc[0])
        fooled = [
            {"attacker": attacker, "eps": eps} | _fooled(rows, eps)
            for attacker, rows in group.groupby("attacker", sort=False)
            for eps in radii
        ]
        once = group.drop_duplicates("image")
        clean = _share(int(_right(once).sum()), len(once))
        entries.append({"label": label, "name": names[label], "clean": clean, "fooled": fooled})
    return entries


def _right(outcomes: pd.DataFrame) -> "pd.Series[bool]":
    return outcomes["clean_prediction"] == outcomes["label"]


def _fooled(outcomes: pd.DataFrame, eps: float) -> Entry:
    return _share(int((outcomes["eps"] <= eps).sum()), int(_right(outcomes).sum()))


def _share(count: int, total: int) -> Entry:
    value, low, high = (None if math.isnan(x) else x for x in statistics.rate(count, total))
    return {"rate": value, "low": low, "high": high, "count": count, "total": total}
