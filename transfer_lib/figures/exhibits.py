"""The things themselves: what a study kept of its inputs and of its models' answers."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from transfer_lib.evaluation.findings import Findings
from transfer_lib.figures.style import SERIES, drawn

_photos = partial(drawn, photos=True)
_CLASSES = ListedColormap(["#F2F2F2", *SERIES[1:7]])


def _grid(
    rows: Sequence[str], columns: Sequence[str], cell: float, **kind: Any
) -> tuple[Figure, Any]:
    figure = Figure((0.5 + cell * len(columns), 0.45 + (cell + 0.05) * len(rows)))
    grid = figure.subplots(len(rows), len(columns), squeeze=False, subplot_kw=kind)
    for axes in grid.flat:
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set_visible(False)
    for axes, title in zip(grid[0], columns, strict=True):
        axes.set_title(title, size=9)
    for axes, title in zip(grid[:, 0], rows, strict=True):
        axes.set_ylabel(title, size=9)
    return figure, grid


def _image(axes: Any, levels: Any) -> None:
    axes.imshow(levels.transpose(1, 2, 0), extent=(0, 1, 1, 0), interpolation="nearest")


def _mask(axes: Any, classes: Any) -> None:
    axes.imshow(classes, cmap=_CLASSES, vmin=-0.5, vmax=6.5, interpolation="nearest")


def _boxes(axes: Any, shown: Any, key: str, scene: int) -> None:
    chosen = shown[f"{key}/scene"] == scene
    for box, label in zip(
        shown[f"{key}/boxes"][chosen], shown[f"{key}/labels"][chosen], strict=True
    ):
        axes.add_patch(Rectangle(box[:2], *(box[2:] - box[:2]), fill=False, color="white", lw=1.3))
        backing = {"facecolor": "black", "alpha": 0.65, "pad": 1, "lw": 0}
        axes.text(
            box[0], box[1], label, size=7.5, color="white", va="top", bbox=backing, clip_on=True
        )


@_photos
def detections(findings: Findings, scenes: Sequence[int] = (0,)) -> Figure:
    """What each detector reports, with a score of a half or more."""
    shown = findings.exhibits
    rows = [(scene, model) for scene in scenes for model in shown["models"]]
    figure, grid = _grid([model for _, model in rows], shown["sets"], 1.9)
    for line, (scene, model) in zip(grid, rows, strict=True):
        for axes, name in zip(line, shown["sets"], strict=True):
            _image(axes, shown[f"{name}/images"][scene])
            _boxes(axes, shown, f"{name}/{model}", scene)
    return figure


@_photos
def masks(findings: Findings, scene: int = 0) -> Figure:
    shown = findings.exhibits
    figure, grid = _grid(["input", *shown["models"]], shown["sets"], 1.9)
    for column, name in zip(grid.T, shown["sets"], strict=True):
        _image(column[0], shown[f"{name}/images"][scene])
        for axes, model in zip(column[1:], shown["models"], strict=True):
            _mask(axes, shown[f"{name}/{model}"][scene])
    return figure


@_photos
def boxes_and_masks(findings: Findings) -> Figure:
    shown, (model,) = findings.exhibits, findings.exhibits["models"]
    titles = [f"{name}: {what}" for name in shown["sets"] for what in (model, "the segmenter")]
    figure, grid = _grid([""] * len(shown["clean/images"]), titles, 2.1)
    for scene, line in enumerate(grid):
        for (left, right), name in zip(line.reshape(-1, 2), shown["sets"], strict=True):
            _image(left, shown[f"{name}/images"][scene])
            _boxes(left, shown, f"{name}/{model}", scene)
            _mask(right, shown[f"{name}/masks"][scene])
    return figure


@_photos
def rankings(findings: Findings) -> Figure:
    """A query's first five hits."""
    shown = findings.exhibits
    rows = [(model, name) for model in shown["models"] for name in shown["sets"]]
    titles = ["query", *(f"hit {n}" for n in range(1, 6)), "nag's target"]
    figure, grid = _grid(
        [f"{model.partition(',')[0]}\n{name}" for model, name in rows], titles, 1.25
    )
    for line, (model, name) in zip(grid, rows, strict=True):
        for axes, image in zip(
            line, [*shown[f"{name}/{model}"], *shown["target"][: name != "clean"]], strict=False
        ):
            _image(axes, image)
    return figure


@_photos
def strips(findings: Findings, titles: Sequence[str] = (), cell: float = 1.2) -> Figure:
    """A row of images for each set, with what the models said of it, if they were asked."""
    shown = findings.exhibits
    names = [name.replace(", ", ",\n").replace(" alone", "\nalone") for name in shown["sets"]]
    figure, grid = _grid(names, titles or [""] * len(shown["clean/images"]), cell)
    for line, name in zip(grid, shown["sets"], strict=True):
        for axes, image in zip(line, shown[f"{name}/images"], strict=True):
            _image(axes, image)
        if f"{name}/said" in shown:
            said = zip(shown["models"], shown[f"{name}/said"], strict=True)
            words = "\n".join(f"{model}: {answer}" for model, answer in said)
            line[-1].text(1.06, 0.5, words, size=8.5, va="center", transform=line[-1].transAxes)
    return figure


@drawn
def clouds(findings: Findings) -> Figure:
    """Seen from a little above, with what the unseen classifier calls each."""
    shown = findings.exhibits
    figure, grid = _grid(shown["sets"], [""] * len(shown["clean/points"]), 1.7, aspect="equal")
    for line, name in zip(grid, shown["sets"], strict=True):
        for number, axes in enumerate(line):
            x, depth, height = shown[f"{name}/points"][number].astype(float).T
            said = shown[f"{name}/said"][number]
            axes.scatter(
                x, 0.94 * height + 0.34 * depth, 9, depth, cmap="Blues_r", vmin=-1, vmax=1.8
            )
            axes.set(xlim=(-1.25, 1.25), ylim=(-1.25, 1.25))
            axes.set_xlabel(
                said, color="black" if said == shown["clean/said"][number] else SERIES[1]
            )
    return figure


@drawn
def spectrograms(findings: Findings) -> Figure:
    shown = findings.exhibits
    clean, name = shown["clean/sound"].astype(float), shown["sets"][1]
    attacked = shown[f"{name}/sound"].astype(float)
    figure = Figure((10, 2.9))
    panels = figure.subplots(1, 3, sharey=True)
    for axes, (title, sound) in zip(
        panels,
        {"clean": clean, name: attacked, "the difference": attacked - clean}.items(),
        strict=True,
    ):
        with np.errstate(divide="ignore"):
            image = axes.specgram(
                sound / 2**15, 400, 16_000, noverlap=320, cmap="magma", vmin=-115, vmax=-35
            )[3]
        axes.set(title=title, xlabel="seconds")
    panels[0].set_ylabel("Hz")
    figure.colorbar(image, label="dB")
    return figure
