"""The library's optimisers on a made-up image of two pixels, whose whole loss can be drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from matplotlib.figure import Figure
from torch import Tensor, nn

from transfer_lib.data.imageset import as_image_set
from transfer_lib.figures.style import drawn
from transfer_lib.figures.workbench import Trace, Workbench

Hill = tuple[float, float, float, float]  # where across, where up, how wide, how high


class Terrain(nn.Module):
    """A two-class model whose loss for class 0 rises with the height of a landscape."""

    def __init__(self, hills: Sequence[Hill], ripples: float = 0.0, phase: float = 0.0) -> None:
        super().__init__()
        self.hills, self.ripples, self.phase = hills, ripples, phase

    def height(self, u: Tensor, v: Tensor) -> Tensor:
        total = self.ripples * ((40 * u + self.phase).sin() + (40 * v + 2 * self.phase).sin())
        for across, up, width, peak in self.hills:
            total = total + peak * (-((u - across) ** 2 + (v - up) ** 2) / width**2).exp()
        return total

    def forward(self, images: Tensor) -> Tensor:
        height = self.height(*_places(images).T)
        return torch.stack([0 * height, height], 1)


_BROAD = (0.7, 0.6, 0.5, 1.0)
SMOOTH = [Terrain([_BROAD])]
BUMPY = [Terrain([_BROAD], 0.055)]
SPIKED = [Terrain([_BROAD, (0.36, 0.33, 0.05, 0.8)])]
THREE_MODELS = [Terrain([_BROAD], 0.07, phase) for phase in (0.0, 1.0, 2.5)]


@dataclass(frozen=True)
class Walk:
    terrains: Sequence[Terrain]
    trace: Trace


def walk(method: str, terrains: Sequence[Terrain], **options: Any) -> Walk:
    start = as_image_set(torch.tensor([40, 32]).expand(1, 3, 1, 2) / 255, [0])
    bench = Workbench([*terrains], start, eps=0.8)
    return Walk(terrains, bench.run(method, **{"steps": 36, "step_size": 0.03} | options))


@drawn
def maps(walks: Mapping[str, Walk]) -> Figure:
    """Each walk over its landscape, with a dot wherever it took a gradient."""
    figure = Figure((0.3 + 2.7 * len(walks), 2.9))
    u, v = torch.meshgrid(*[torch.linspace(0, 1, 120)] * 2, indexing="xy")
    row = figure.subplots(1, len(walks), squeeze=False)[0]
    for axes, (title, each) in zip(row, walks.items(), strict=True):
        height = torch.stack([terrain.height(u, v) for terrain in each.terrains]).mean(0)
        axes.contourf(u, v, height, 14, cmap="bone")
        path = _places(each.trace.path)
        axes.plot(*_places(each.trace.views).T, ".", color="#56B4E9", markersize=2.5)
        axes.plot(*path.T, "-", color="#D55E00", linewidth=1.5)
        axes.plot(*path[-1], "*", color="#D55E00", markersize=13, markeredgecolor="white")
        axes.set(title=title, xlim=(0, 1), ylim=(0, 1), xticks=[], yticks=[], aspect=1)
        axes.set_xlabel("first pixel")
    row[0].set_ylabel("second pixel")
    return figure


def _places(images: Tensor) -> Tensor:
    return images.mean((1, 2))
