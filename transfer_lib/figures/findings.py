"""Charts of an experiment's points."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from transfer_lib.figures.style import SERIES, drawn, short_name

_ENDS = ["low", "value", "high"]


@drawn
def trends(
    points: pd.DataFrame, x: str, measures: Mapping[str, str], log: tuple[str, ...] = ()
) -> Figure:
    """A panel for each measure, by its label. `log` names measures, or "x", for a log scale."""
    figure = Figure((1.6 + 3.9 * len(measures) ** 0.7, 3.3))
    panels = figure.subplots(1, len(measures), squeeze=False)[0]
    for axes, (measure, label) in zip(panels, measures.items(), strict=True):
        table = _of(points, measure, label)
        for colour, (name, rows) in zip(cycle(SERIES), table.groupby("series", sort=False)):
            axes.fill_between(rows["x"], rows["low"], rows["high"], color=colour, alpha=0.12, lw=0)
            line = "o-" if len(rows) < 10 else "-"
            axes.plot(rows["x"], rows["value"], line, color=colour, label=short_name(str(name)))
        axes.set(xlabel=x, ylabel=label)
        if measure in log:
            logarithmic(axes)
        if "%" in label:
            axes.set_ylim(-2, 102)
        if "x" in log:
            axes.set_xscale("log")
            axes.set_xticks(table["x"].unique(), [f"{each:g}" for each in table["x"].unique()])
            axes.tick_params("x", which="minor", bottom=False, labelbottom=False)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right upper")
    return figure


@drawn
def scatter(points: pd.DataFrame, measures: Mapping[str, str]) -> Figure:
    """Two measures against each other. A series' points are joined, from the least `x` on."""
    figure = Figure((7, 4))
    axes = figure.subplots()
    across, up = (_of(points, *each).groupby("series", sort=False) for each in measures.items())
    for colour, (name, xs), (_, ys) in zip(cycle(SERIES), across, up):
        style: dict[str, Any] = {"color": colour, "label": name, "ecolor": f"{colour}55"}
        axes.errorbar(xs["value"], ys["value"], _errors(ys), _errors(xs), "o-", **style)
    axes.set(**dict(zip(("xlabel", "ylabel"), measures.values(), strict=True)))
    figure.legend(loc="outside right upper")
    return figure


def logarithmic(axes: Axes) -> None:
    """A log scale upwards, in plain numbers: our theme reads no TeX."""
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.tick_params("y", which="minor", labelleft=False)


def _of(points: pd.DataFrame, measure: str, label: str) -> pd.DataFrame:
    rows = points[points["measure"] == measure].copy()
    rows[_ENDS] *= 100 if "%" in label or "points" in label else 1
    return rows


def _errors(rows: pd.DataFrame) -> list[Any]:
    return [(rows["value"] - rows["low"]).clip(0), (rows["high"] - rows["value"]).clip(0)]
