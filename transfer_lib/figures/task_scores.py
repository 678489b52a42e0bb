"""Charts of a study's scores: when clean, under noise, and attacked."""

from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
import seaborn
from matplotlib.figure import Figure

from transfer_lib.evaluation.findings import Findings
from transfer_lib.figures.picture import Picture
from transfer_lib.figures.style import FAMILIES, SERIES, drawn, short_names

FOOLED = "share fooled, of those right when clean"

_NOISE, _OWN, _UNSEEN = FAMILIES["noise control"], SERIES[0], SERIES[1]


def charted(study: str, draw: Callable[..., Picture], *arguments: Any) -> tuple[Any, ...]:
    """An entry of a chapter's `CHARTS`."""
    return lambda findings: draw(findings, *arguments), "study", (study,)


@drawn
def dots(findings: Findings, part: str, measure: str, label: str = "") -> Figure:
    """A panel for each victim, and a row for each attack."""
    rows = findings.rows(part, measure)
    attacks, victims = (list(rows[each].unique()) for each in ("attack", "victim"))
    figure = Figure((max(2.4 + 2.1 * len(victims), 6.4), 1.6 + 0.36 * len(attacks)))
    panels = figure.subplots(1, len(victims), sharex=True, sharey=True, squeeze=False)[0]
    for axes, victim, title in zip(panels, victims, short_names(victims), strict=True):
        own = rows[rows["victim"] == victim]
        places = own["attack"].map(attacks.index).to_numpy()
        axes.plot(own["clean"], places, "|", color="black", ms=13, mew=1.6, label="clean")
        _bars(axes, own, "noise", places + 0.17, "s", color=_NOISE, label="noise", ms=4)
        for white, colour, name in ((True, _OWN, "white-box"), (False, _UNSEEN, "transferred")):
            chosen = (own["white_box"] == white).to_numpy()
            _bars(
                axes, own[chosen], "attacked", places[chosen] - 0.1, "o", color=colour, label=name
            )
        axes.set_title(title.replace(", ", ",\n", len(title) > 22), size=10)
        axes.grid(axis="x", color="#EEEEEE")
    panels[0].set(ylim=(len(attacks) - 0.5, -0.6), yticks=range(len(attacks)), yticklabels=attacks)
    if rows[["clean", "attacked"]].to_numpy().max() <= 1:
        panels[0].set(xlim=(-0.05, 1.05), xticks=[0, 0.25, 0.5, 0.75, 1])
        panels[0].xaxis.set_major_formatter("{x:g}")
    figure.supxlabel(f"{label or measure} (bars are 95% intervals)", size=10)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure


@drawn
def sweeps(findings: Findings, part: str, measure: str, across: str, label: str = "") -> Figure:
    """For attacks named "series, value": a panel for each victim, and a line for each series."""
    rows = findings.rows(part, measure).copy()
    rows[["series", "x"]] = rows["attack"].str.rsplit(", ", n=1, expand=True)
    values, victims = (list(rows[each].unique()) for each in ("x", "victim"))
    figure = Figure((1.6 + 2.2 * len(victims), 3.4))
    panels = figure.subplots(1, len(victims), sharey=True, squeeze=False)[0]
    for axes, victim in zip(panels, victims, strict=True):
        own = rows[rows["victim"] == victim]
        for number, (colour, (name, line)) in enumerate(
            zip(cycle(SERIES), own.groupby("series", sort=False))
        ):
            places = line["x"].map(values.index) + 0.06 * number
            axes.errorbar(
                places,
                line["attacked"],
                _reach(line, "attacked"),
                fmt="o-",
                color=colour,
                label=name,
                ms=4,
            )
        axes.plot(
            line["x"].map(values.index), line["noise"], "s:", color=_NOISE, label="noise", ms=4
        )
        axes.axhline(line["clean"].iloc[0], color="black", lw=0.8, ls="--", label="clean")
        axes.set_xticks(range(len(values)), [each.split()[0] for each in values])
        axes.set_title(victim + " (white-box)" * bool(own["white_box"].all()), size=10)
    panels[0].set_ylabel(label or measure)
    figure.supxlabel(f"{across} (bars are 95% intervals)", size=10)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
    return figure


@drawn
def matrix(findings: Findings, measures: Mapping[str, str]) -> Figure:
    """Each attack against each task's victims, as the share of the clean score that is left."""
    values: dict[str, Any] = {}
    texts: dict[str, Any] = {}
    for part, measure in measures.items():
        for victim, rows in findings.rows(part, measure).groupby("victim", sort=False):
            ends = rows.set_index("attack")[_ends("attacked")]
            ends.loc["noise"] = rows[_ends("noise")].iloc[0].to_numpy()
            ends = 100 * ends.iloc[np.arange(len(ends)) - 1] / rows["clean"].iloc[0]
            own = " (white-box)" * bool(rows["white_box"].any())
            column = f"{part}\n{short_names([str(victim)])[0]}{own}\n{measure}"
            values[column] = ends["attacked"]
            texts[column] = ends.apply(lambda row: "{:.0f}\n{:.0f} to {:.0f}".format(*row), axis=1)
    figure = Figure((10, 1.6 + 0.55 * len(ends)))
    axes = figure.subplots()
    seaborn.heatmap(
        pd.DataFrame(values), annot=pd.DataFrame(texts), fmt="", vmin=0, vmax=100, cmap="Oranges_r",
        linewidths=2, ax=axes, annot_kws={"size": 9},
        cbar_kws={"label": "% of the clean score left"},
    )  # fmt: skip
    axes.tick_params(length=0, labelrotation=0, labelsize=9, labeltop=True, labelbottom=False)
    axes.set_ylabel("")
    return figure


def _ends(column: str) -> list[str]:
    return [column, f"{column}_low", f"{column}_high"]


def _reach(rows: pd.DataFrame, column: str) -> Sequence[Any]:
    value, low, high = (rows[each] for each in _ends(column))
    return [(value - low).clip(0), (high - value).clip(0)]


def _bars(axes: Any, rows: pd.DataFrame, column: str, places: Any, form: str, **style: Any) -> None:
    axes.errorbar(
        rows[column], places, xerr=_reach(rows, column) if len(rows) else None, fmt=form, **style
    )
