"""A chapter's methods side by side: at equal cost, and across costs."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from transfer_lib.evaluation.results import Results
from transfer_lib.figures.rates import SUCCESS, bars, paired_gain, with_cost
from transfer_lib.figures.style import FAMILIES, SERIES, drawn, family, short_name

# Each attack, and the one that it is built on. A baseline has none.
Baselines = Mapping[str, str | None]


@drawn
def against_baselines(results: Results, baselines: Baselines) -> Figure:
    """Success, and the paired gain over each attack's own baseline; a block for each surrogate."""
    means = results.means().set_index("attack")
    blocks: dict[str, list[str]] = {}
    for name in baselines:
        models = " + ".join(
            short_name(each["name"]) for each in results.records[name]["surrogates"]
        )
        blocks.setdefault(f"From {models} to {means['victims'][name]} victims", []).append(name)
    figure = Figure((9.5, 0.7 + 0.4 * len(blocks) + 0.27 * len(baselines)))
    heights = [len(names) + 0.4 for names in blocks.values()]
    grid = figure.subplots(
        len(blocks), 2, sharex="col", sharey="row", squeeze=False, height_ratios=heights
    )
    for (left, right), (title, names) in zip(grid, blocks.items(), strict=True):
        colours = [FAMILIES[family(results.records[name])] for name in names]
        bars(left, means.loc[names], "success", range(len(names)), color=colours)
        left.set_yticks(range(len(names)), [with_cost(*row) for row in means.loc[names].iterrows()])
        left.set(xlim=(0, 100), ylim=(len(names) - 0.3, -0.7))
        left.set_title(title, loc="left")
        right.axvline(0, color="#999999", linewidth=1)
        right.tick_params(left=False)
        right.spines["left"].set_visible(False)
        for row, name in enumerate(names):
            if baseline := baselines[name]:
                low, gain, high = 100 * paired_gain(results, name, baseline)
                right.plot([low, high], [row, row], color=colours[row])
                face = "white" if low <= 0 <= high else colours[row]
                right.plot(gain, row, "o", color=colours[row], markerfacecolor=face)
                place = right.get_yaxis_transform()
                right.text(1.01, row, f"over {baseline}", va="center", size=9, transform=place)
    grid[-1, 0].set_xlabel(
        "Fooled, % of photos right when clean\n(mean over victims, 95% interval)"
    )
    grid[-1, 1].set_xlabel("Paired gain in points\n(95% interval; hollow is a tie)")
    return figure


@drawn
def targeted(results: Results) -> Figure:
    """How often unseen victims name the target, and how high they rank it."""
    means, names = results.means().set_index("attack"), list(results.records)
    figure = Figure((9.5, 1.1 + 0.3 * len(names)))
    left, right = figure.subplots(1, 2, sharey=True)
    colours = [FAMILIES[family(record)] for record in results.records.values()]
    bars(left, means, "success", range(len(names)), color=colours)
    left.set_yticks(range(len(names)), [with_cost(*row) for row in means.iterrows()])
    left.set(xlim=(0, 100), xlabel="Named the target, % of photos right when clean\n(95% interval)")
    left.invert_yaxis()
    for row, name in enumerate(names):
        rank = results.typical_rank(name)
        right.plot([rank.low, rank.high], [row, row], color=colours[row])
        right.plot(rank.value, row, "o", color=colours[row])
    right.set(
        xscale="log", xlabel="The target's rank; lower is better\n(geometric mean, 95% interval)"
    )
    right.set_xticks([1, 10, 100, 1000], ["1", "10", "100", "1000"])
    return figure


@drawn
def against_cost(curves: pd.DataFrame) -> Figure:
    """A line for each attack in `Report.curves`."""
    figure = Figure((7, 3.8))
    axes = figure.subplots()
    for colour, (name, rows) in zip(SERIES, curves.groupby("attack", sort=False), strict=False):
        low, value, high = (100 * rows["success" + end] for end in ("_low", "", "_high"))
        axes.fill_between(rows["passes"], low, high, color=colour, alpha=0.1, linewidth=0)
        axes.plot(rows["passes"], value, "o-", color=colour, label=name)
    ticks = [each for each in (5, 10, 20, 40, 100, 300) if each <= 1.1 * curves["passes"].max()]
    axes.set(xscale="log", xlabel="Counted passes per photo", ylim=(0, 100))
    axes.set_ylabel(SUCCESS.replace(" that", "\nthat") + " (95%)", fontsize=9)
    axes.set_xticks([each for each in ticks if each >= 0.9 * curves["passes"].min()])
    axes.xaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    figure.legend(loc="outside right upper")
    return figure
