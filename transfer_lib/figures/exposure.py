"""An audit's rates against eps."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from transfer_lib.core.pixels import in_levels
from transfer_lib.figures.style import drawn

Looks = Mapping[str, tuple[str, str]]  # for each attacker, a title and a colour


@drawn
def exposure(rates: pd.DataFrame, looks: Looks) -> Figure:
    """A panel for each defence in `rates`, and a line for each attacker."""
    panels = rates.groupby("defence", sort=False)
    figure = Figure((9.5, 3.6))
    row = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (defence, panel) in zip(row, panels, strict=True):
        lines = panel.groupby("attacker", sort=False)
        for place, (attacker, points) in enumerate(lines):
            title, colour = looks[str(attacker)]
            low, value, high = (100 * points[key].astype(float) for key in ("low", "rate", "high"))
            apart = 0.05 * (place - (len(lines) - 1) / 2)
            axes.errorbar(
                [step + apart for step in range(len(points))], value,
                [(value - low).clip(0), (high - value).clip(0)],
                color=colour, marker="o", markersize=5, elinewidth=0.8, label=title, clip_on=False,
            )  # fmt: skip
        radii = [in_levels(each) for each in panel["eps"].unique()]
        axes.set_xticks(range(len(radii)), radii, size=9)
        axes.set(ylim=(0, 100), xlim=(-0.3, len(radii) - 0.7))
        axes.grid(axis="y", color="#EEEEEE")
        if len(panels) > 1:
            axes.set_title(f"{defence} (n = {panel['total'].iloc[0]})", pad=12)
    row[0].set_ylabel("Fooled, % of photos right when clean")
    figure.supxlabel("eps: the most that any pixel may change (bars are 95% intervals)", size=10)
    figure.legend(*row[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure
