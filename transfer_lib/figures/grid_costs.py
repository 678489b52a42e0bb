"""A benchmark's success against its counted cost."""

from itertools import cycle
from textwrap import fill

import pandas as pd
from matplotlib.figure import Figure

from transfer_lib.core.pixels import in_levels
from transfer_lib.figures.style import SERIES, drawn


@drawn
def success_against_cost(means: pd.DataFrame, norm: str) -> Figure:
    """A panel for each surrogate and eps, and a line for each method."""
    surrogates, radii = means["surrogate"].unique(), means["eps"].unique()
    methods = means["method"].unique()
    looks = dict(zip(methods, zip(cycle(SERIES), cycle("osD^vPX"), strict=False), strict=False))
    figure = Figure((3 + 3.6 * len(radii), max(0.6 + 3 * len(surrogates), 0.25 * len(methods))))
    grid = figure.subplots(len(surrogates), len(radii), sharex=True, sharey=True, squeeze=False)
    handles = {}
    for row, surrogate in zip(grid, surrogates, strict=True):
        for axes, eps in zip(row, radii, strict=True):
            panel = means[(means["surrogate"] == surrogate) & (means["eps"] == eps)]
            for place, (method, (colour, marker)) in enumerate(looks.items()):
                points = panel[panel["method"] == method].sort_values("passes")
                low, value, high = (100 * points["success" + end] for end in ("_low", "", "_high"))
                apart = 1 + 0.1 * (place - (len(looks) - 1) / 2) / len(looks)
                errors = [(value - low).clip(0), (high - value).clip(0)]
                handles[method] = axes.errorbar(
                    points["passes"] * apart, value, errors,
                    color=colour, marker=marker, markersize=5, elinewidth=0.8, clip_on=False,
                )  # fmt: skip
            handles["random noise"] = axes.axhline(100 * panel["noise"].mean(), c="#999999", ls=":")
            radius = in_levels(eps) if norm == "linf" else f"{eps:g}"
            axes.set_title(f"{fill(surrogate, 40)}\n{norm} eps {radius}", size=10)
    budgets = sorted(means["budget"].unique())
    least, most = min(means["passes"].min(), budgets[0]), max(means["passes"].max(), budgets[-1])
    grid[0, 0].set_xscale("symlog", linthresh=1, linscale=0.3)
    grid[0, 0].set(xlim=(0.8 * least - 0.1, 1.25 * most), ylim=(0, 100))
    grid[0, 0].set_xticks(sorted({*budgets, round(least)}))
    grid[0, 0].xaxis.set_major_formatter("{x:g}")
    figure.supxlabel("Counted passes per image (points are set a little apart)", size=10)
    figure.supylabel("Fooled, % of images right when clean\n(mean of unseen victims, 95%)", size=10)
    # The space keeps matplotlib from hiding a name that starts with an underscore.
    labels = [f" {fill(name, 28)}" for name in handles]
    figure.legend(handles.values(), labels, loc="outside right upper")
    return figure
