"""Charts of an experiment whose `x` names things: victims, defences or kinds of photo."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
import pandas as pd
import seaborn
from matplotlib.figure import Figure
from scipy import stats

from transfer_lib.figures.style import SERIES, drawn, short_name


def _of(points: pd.DataFrame, measure: str) -> pd.DataFrame:
    rows = points[points["measure"] == measure]
    return rows.assign(series=rows["series"].map(short_name), x=rows["x"].map(str).map(short_name))


def _errors(rows: pd.DataFrame) -> np.ndarray:
    """In points. Student's interval can pass 0 or 100%, which a rate cannot."""
    low, high = (rows[end].clip(0, 1) for end in ("low", "high"))
    return 100 * np.stack([rows["value"] - low, high - rows["value"]]).clip(0)


@drawn
def grouped(points: pd.DataFrame, measure: str, label: str) -> Figure:
    """A group of bars for each `x`, with a bar for each series."""
    table = _of(points, measure)
    places, groups = list(table["x"].unique()), table.groupby("series", sort=False)
    figure = Figure((min(4 + 0.45 * len(table), 9.5), 3.2))
    axes, width = figure.subplots(), 0.8 / len(groups)
    for number, (colour, (name, rows)) in enumerate(zip(cycle(SERIES), groups)):
        at = rows["x"].map(places.index) - 0.4 + (number + 0.5) * width
        style = {"color": colour, "label": name, "error_kw": {"linewidth": 1}}
        axes.bar(at, 100 * rows["value"], width, yerr=_errors(rows), **style)  # type: ignore[arg-type]
    axes.set_xticks(range(len(places)), [each.replace(", ", ",\n") for each in places])
    axes.set(ylabel=f"{label}\n(95% interval)", ylim=(0, 102))
    figure.legend(loc="outside right upper")
    return figure


@drawn
def staircase(points: pd.DataFrame, measure: str, label: str) -> Figure:
    """A bar for each series."""
    rows = _of(points, measure)
    figure = Figure((6.5, 0.9 + 0.36 * len(rows)))
    axes = figure.subplots()
    axes.barh(rows["series"], 100 * rows["value"], xerr=_errors(rows), color=SERIES[2])
    axes.set(xlabel=f"{label} (95% interval)", xlim=(0, 100))
    axes.invert_yaxis()
    return figure


@drawn
def matrix(points: pd.DataFrame) -> Figure:
    """Success, with a row for each source and a column for each victim."""
    rows = _of(points, "success")
    sources = list(rows["series"].unique())
    victims = [each for each in sources if each in set(rows["x"])]
    value, low, high = (
        100 * rows.pivot(index="series", columns="x", values=each).loc[sources, victims].clip(0, 1)
        for each in ("value", "low", "high")
    )
    words = np.vectorize("{:.0f}\n({:.0f} to {:.0f})".format)(value, low, high)
    figure = Figure((3 + 1.2 * len(victims), 1 + 0.55 * len(sources)))
    axes = seaborn.heatmap(
        value, vmin=0, vmax=100, cmap="rocket_r", linewidths=1, annot=words, fmt="",
        annot_kws={"size": 9}, ax=figure.subplots(), cbar_kws={"label": "Fooled, % (95% interval)"},
    )  # fmt: skip
    axes.set(xlabel="Victim", ylabel="Source")
    axes.tick_params(length=0, rotation=0, labelsize=9)
    return figure


def correlations(points: pd.DataFrame) -> Mapping[str, float]:
    """Over pairs of source and victim, Spearman's correlation of each measure with success."""
    table = points.pivot(index=["series", "x"], columns="measure", values="value")
    others = [each for each in points["measure"].unique() if each != "success"]
    return {
        each: float(stats.spearmanr(table[each], table["success"]).statistic) for each in others
    }


@drawn
def predictors(points: pd.DataFrame) -> Figure:
    """Each measure against success. A dot is a pair of source and victim."""
    found = correlations(points)
    figure = Figure((9.5, 2.9))
    panels = figure.subplots(1, len(found), sharey=True)
    for axes, (measure, rho) in zip(panels, found.items(), strict=True):
        across, up = (_of(points, n).groupby("series", sort=False) for n in (measure, "success"))
        for colour, (name, xs), (_, ys) in zip(cycle(SERIES), across, up):
            axes.plot(xs["value"], 100 * ys["value"], "o", color=colour, label=name)
        axes.set(xlabel=measure, title=f"Spearman {rho:+.2f}", ylim=(0, 100))
    panels[0].set_ylabel("Fooled, %")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right upper", title="Source")
    return figure
