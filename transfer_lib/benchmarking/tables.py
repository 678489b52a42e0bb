"""A benchmark's rates and paired tests. Seeds are pooled, and the image stays the unit."""

from typing import Any

import pandas as pd

from transfer_lib.evaluation import statistics
from transfer_lib.evaluation.results import interval_columns, outcome_arrays

BLOCK = ["surrogate", "eps", "budget"]
_REPEATS = ("victim", "seed")


def by_victim(outcomes: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """A row per surrogate, eps, budget, method and victim."""
    rows = []
    for keys, block in outcomes.groupby(BLOCK, sort=False):
        base = block[block["method"] == baseline]
        for (method, victim), group in block.groupby(["method", "victim"], sort=False):
            row: dict[str, Any] = dict(zip(BLOCK, keys, strict=True))
            row |= {"method": method, "victim": victim, "white_box": group["white_box"].any()}
            for rate in ("success", "noise", "fooling_rate", "asr"):
                row |= _rate(group, rate)
            row |= _rate(group[group["seed"] == group["seed"].iloc[0]], "clean_accuracy")
            rows.append(row | _gain(group, base[base["victim"] == victim]) | _cost(group))
    return pd.DataFrame(rows)


def means(outcomes: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """A row per surrogate, eps, budget and method: the mean over victims that it never saw."""
    rows = []
    for keys, block in outcomes.groupby(BLOCK, sort=False):
        base = block[block["method"] == baseline]
        for method, group in block.groupby("method", sort=False):
            unseen = _unseen(group, group)
            row: dict[str, Any] = dict(zip(BLOCK, keys, strict=True))
            row |= {"method": method, "victims": unseen["victim"].nunique()}
            row |= _rate(unseen, "success") | _rate(unseen, "noise")
            rows.append(row | _gain(_unseen(unseen, base), _unseen(base, group)) | _cost(group))
    return pd.DataFrame(rows)


def _unseen(outcomes: pd.DataFrame, by: pd.DataFrame) -> pd.DataFrame:
    seen = {*outcomes["victim"][outcomes["white_box"]], *by["victim"][by["white_box"]]}
    return outcomes[~outcomes["victim"].isin(seen)]


def _rate(group: pd.DataFrame, rate: str) -> dict[str, Any]:
    hit, counted = outcome_arrays(group, rate, _REPEATS)
    count, total = int(hit.sum()), int(counted.sum())
    single = hit.shape[1] == 1
    estimate = statistics.rate(count, total) if single else statistics.mean_rate(hit, counted)
    return interval_columns(rate, estimate) | {f"{rate}_count": count, f"{rate}_total": total}


def _gain(group: pd.DataFrame, base: pd.DataFrame) -> dict[str, Any]:
    gain, p_value = statistics.NO_DATA, float("nan")
    if len(group) and len(base) and group["method"].iloc[0] != base["method"].iloc[0]:
        ours, counted = outcome_arrays(group, "success", _REPEATS)
        theirs, _ = outcome_arrays(base, "success", _REPEATS)
        gain, p_value = statistics.paired_difference(ours, theirs, counted)
    return interval_columns("gain", gain) | {"p_value": p_value}


def _cost(group: pd.DataFrame) -> dict[str, Any]:
    averaged = ("passes", "training_passes", "queries", "l2", "ssim")
    return {name: group[name].mean() for name in averaged} | {
        "over_budget": group["over_budget"].any(),
        "images": group["image"].nunique(),
        "seeds": group["seed"].nunique(),
    }
