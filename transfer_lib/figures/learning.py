"""What generators learn, how fast, and when that pays."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from torch import Tensor

from transfer_lib.data.imagenet import imagenet_name
from transfer_lib.evaluation.results import Results
from transfer_lib.figures.generator_tables import own_and_unseen, training_passes
from transfer_lib.figures.rates import bars
from transfer_lib.figures.style import FAMILIES, SERIES, drawn, family

_SMOOTHING = 7


@drawn
def loss_curves(losses: Mapping[str, pd.DataFrame]) -> Figure:
    """A panel for each training, from a table of its terms by step. Lower is better."""
    figure, panels = _grid(len(losses), 4 if len(losses) > 6 else 3, 2.55, 2.1)
    figure.set_figwidth(max(figure.get_figwidth(), 5))
    for axes, (name, terms) in zip(panels, losses.items(), strict=True):
        smooth = terms.rolling(_SMOOTHING, 1, center=True).mean()
        for colour, (term, values) in zip(cycle(SERIES[1:]), smooth.items()):
            axes.plot(values, color=colour, label=term, linewidth=1.3)
        axes.set_title(name, loc="left")
        axes.tick_params(labelsize=8)
        axes.legend(fontsize=7, handlelength=1, frameon=True, edgecolor="none", framealpha=0.7)
    figure.supxlabel("Training step (each curve is a moving mean)", fontsize=10)
    figure.supylabel("Weighted loss term", fontsize=10)
    return figure


@partial(drawn, photos=True)
def pattern_gallery(patterns: Mapping[str, Mapping[str, Tensor]], columns: int = 4) -> Figure:
    """From `Report.patterns`."""
    titled = {
        name + (f"\nto {imagenet_name(int(aim))[:20]}" if aim.isdigit() else ""): image
        for name, own in patterns.items()
        for aim, image in own.items()
    }
    figure, panels = _grid(len(titled), columns, 2.1, 2.35)
    for axes, (title, image) in zip(panels, titled.items(), strict=True):
        axes.imshow(image.permute(1, 2, 0))
        axes.set_title(title, fontsize=9)
        axes.set_axis_off()
    return figure


@drawn
def own_and_others(results: Results) -> Figure:
    """Success on the surrogate, and on unseen victims. A line marks the noise control."""
    pair, names = own_and_unseen(results), list(results.records)
    targeted = results.records[names[0]]["target"] is not None
    figure = Figure((9, 1.3 + 0.28 * len(names)))
    panels = figure.subplots(1, 2, sharey=True)
    colours = [FAMILIES[family(record)] for record in results.records.values()]
    titles = ("On its surrogate", "On unseen victims (mean)")
    for axes, table, title in zip(panels, pair, titles, strict=True):
        bars(axes, table, "success", range(len(names)), color=colours)
        axes.plot(100 * table["noise"], range(len(names)), "|", color="black", markersize=14)
        axes.set(xlim=(0, 100), yticks=range(len(names)), yticklabels=names)
        axes.set_title(title, loc="left")
    panels[0].invert_yaxis()
    what = "Named the target" if targeted else "Fooled"
    figure.supxlabel(
        f"{what}, % of photos right when clean (95% interval; the tick is random noise)",
        fontsize=10,
    )
    return figure


@drawn
def paying_off(results: Results, generators: Sequence[str], iterative: str) -> Figure:
    """Passes in all, against the number of photos attacked."""
    each = results.records[iterative]["passes"]
    costs = {name: training_passes(results, name) for name in generators}
    photos = np.array([0, 2 * max(costs.values()) / each])
    figure = Figure((7, 3.4))
    axes = figure.subplots()
    axes.plot(photos, each * photos, color=SERIES[0], label=f"{iterative}, {each:g} a photo")
    for colour, (name, cost) in zip(cycle(SERIES[1:]), costs.items()):
        axes.plot(photos, [cost, cost], color=colour, label=f"{name}: even at {cost / each:.0f}")
        axes.plot(cost / each, cost, "o", color=colour)
    axes.set(xlabel="Photos attacked", ylabel="Surrogate passes, training included")
    axes.set(xlim=photos, ylim=(0, None))
    figure.legend(loc="outside right upper")
    return figure


def _grid(count: int, columns: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    rows, columns = -(-count // columns), min(columns, count)
    figure = Figure((width * columns, 0.2 + height * rows))
    return figure, [figure.add_subplot(rows, columns, number + 1) for number in range(count)]
