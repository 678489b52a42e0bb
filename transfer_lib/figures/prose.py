"""Results as a chapter words them, so that no number in a sentence is typed by hand."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import pandas as pd

from transfer_lib.evaluation.results import Results
from transfer_lib.figures.rates import paired_gain
from transfer_lib.figures.style import short_name

if TYPE_CHECKING:
    from transfer_lib.engine.recipe import Method


def percent(row: "pd.Series[Any]", rate: str = "success") -> str:
    """A rate with its interval, such as "41% (33 to 50)"."""
    if math.isnan(row[rate]):
        return "no data"
    return f"{row[rate]:.0%} ({100 * row[f'{rate}_low']:.0f} to {100 * row[f'{rate}_high']:.0f})"


def mean_of(results: Results, attack: str, rate: str = "success") -> str:
    """An attack's mean rate over its unseen victims."""
    return percent(results.only([attack]).means(rate).iloc[0], rate)


def verdict(results: Results, attack: str, baseline: str) -> str:
    """The paired comparison over unseen victims as a clause. A tie is called one."""
    low, gain, high = 100 * paired_gain(results, attack, baseline)
    interval = f"95% interval {low:+.0f} to {high:+.0f}"
    if low <= 0 <= high:
        return f"`{attack}` and `{baseline}` are tied ({gain:+.0f} points, {interval})"
    relation = "beats" if gain > 0 else "trails"
    return f"`{attack}` {relation} `{baseline}` by {abs(gain):.0f} points ({interval})"


def setting(results: Results, attack: str) -> str:
    """The scale behind an attack's results, as a sentence."""
    record = results.records[attack]
    surrogates = " and ".join(f"`{each['name']}`" for each in record["surrogates"])
    return (
        f"{record['data']['count']} photos, {len(record['victims'])} models, "
        f"eps {255 * record['eps']:.0f}/255, {record['passes']:g} passes per photo; "
        f"the surrogate is {surrogates} unless stated."
    )


def rate_table(table: pd.DataFrame, **columns: str) -> pd.DataFrame:
    """Rows of `Results.table` by victim, with each named rate as counts and an interval."""
    rows = {
        short_name(row["victim"]): {
            title.replace("_", " "): f"{row[f'{rate}_count']}/{row[f'{rate}_total']} = "
            + percent(row, rate)
            for title, rate in columns.items()
        }
        for _, row in table.iterrows()
    }
    return pd.DataFrame.from_dict(rows, orient="index")


def catalogue(methods: Iterable["Method"]) -> pd.DataFrame:
    """What the registry says of each method."""
    columns = ("id", "name", "section", "paper", "fidelity")
    rows = [[getattr(each, column) for column in columns] for each in methods]
    return pd.DataFrame(rows, columns=columns).set_index("id").rename_axis(None)
