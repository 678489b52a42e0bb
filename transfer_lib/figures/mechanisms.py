"""Small pictures of what a method does."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import cycle

import torch
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from torch import Tensor

from transfer_lib.core.pixels import LEVELS
from transfer_lib.figures.findings import logarithmic
from transfer_lib.figures.style import SERIES, drawn


def signed(values: Tensor) -> Tensor:
    """A gradient as an image: grey is zero, and black or white is three deviations."""
    return 0.5 + values / (6 * values.std()).clamp_min(1e-30)


def magnified(changes: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Perturbations as images around grey, with one magnification that their titles state."""
    largest = max(float(each.abs().max()) for each in changes.values())
    gain = max(round(0.5 / max(largest, 1 / LEVELS)), 1)
    return {f"{title}, x{gain}": 0.5 + gain * change for title, change in changes.items()}


def numbered(title: str, images: Sequence[Tensor] | Tensor) -> dict[str, Tensor]:
    return {f"{title} {number}": image for number, image in enumerate(images, 1)}


@partial(drawn, photos=True)
def strip(panels: Mapping[str, Tensor], same_scale: bool = False) -> Figure:
    """A row of (3, H, W) images and (H, W) maps. A map's negative values are blue."""
    figure = Figure((1.62 * len(panels), 1.85))
    maps = [each.abs().max() for each in panels.values() if each.ndim == 2]
    row = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (title, panel) in zip(row, panels.items(), strict=True):
        values = panel.detach().float().cpu()
        if values.ndim == 2:
            reach = float(max(maps) if same_scale else values.abs().max())
            colours, least = ("RdBu_r", -reach) if values.min() < 0 else ("magma", 0)
            axes.imshow(values, cmap=colours, vmin=least, vmax=reach)
        else:
            axes.imshow(values.clamp(0, 1).permute(1, 2, 0))
        axes.set_title(title, fontsize=9)
        axes.set_axis_off()
    return figure


@drawn
def lines(
    series: Mapping[str, Tensor], x: str, y: str, first: int = 0, log: bool = False
) -> Figure:
    """Each series is values to number from `first`, or (N, 2) points on a path."""
    figure = Figure((6.4, 2.7))
    axes = figure.subplots()
    for colour, (name, values) in zip(cycle(SERIES), series.items()):
        values = values.detach().float().cpu()
        if values.ndim == 1:
            values = torch.stack([first + torch.arange(len(values)), values], 1)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.plot(*values.T, ".-" if len(values) < 40 else "-", color=colour, label=name)
    axes.set(xlabel=x, ylabel=y)
    if log:
        logarithmic(axes)
    figure.legend(loc="outside right upper")
    return figure


@drawn
def bar_panels(panels: Mapping[str, Tensor], names: Sequence[str], y: str) -> Figure:
    figure = Figure((0.6 + 2.9 * len(panels), 2.4))
    row = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for colour, axes, (title, values) in zip(cycle(SERIES), row, panels.items()):
        axes.bar(names, values.detach().cpu(), color=colour)
        axes.axhline(0, color="black", linewidth=0.6)
        axes.set_title(title, fontsize=10)
        axes.tick_params("x", labelsize=9)
    row[0].set_ylabel(y)
    return figure
