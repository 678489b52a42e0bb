"""Classifying point clouds."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from scipy.spatial import KDTree

from transfer_lib.core.errors import InputError, require
from transfer_lib.modalities.clouds import CloudClassifier, read_clouds
from transfer_lib.modalities.examples import Examples
from transfer_lib.modalities.forms import Points
from transfer_lib.modalities.models import open_model
from transfer_lib.tasks.measures import Hearing, Scores, average
from transfer_lib.tasks.task import Task


@dataclass(frozen=True)
class Clouds(Task):
    """eps bounds each coordinate's move, in the clouds' own units. It is 0.1 by default."""

    name, form = "points", Points()

    def load(self, file: str | Path) -> Examples:
        """A .npy array of (clouds, points, 3), or an .npz with `points` and perhaps `labels`."""
        return read_clouds(file)

    def model(self, source: Any, **options: Any) -> CloudClassifier:
        """A module on (N, points, 3), or with channels_first=True on (N, 3, points)."""
        return open_model(CloudClassifier, source, _no_hub, **options)

    def scores(self, heard: Hearing) -> Scores:
        pairs = zip(heard.inputs, heard.data.inputs, strict=True)
        apart = [_one_way(made, clean) + _one_way(clean, made) for made, clean in pairs]
        return super().scores(heard) | {"Chamfer distance": average(apart)}

    def write(self, folder: Path, data: Examples, stems: Sequence[str]) -> None:
        require(len({len(each) for each in data.inputs}) == 1, "One array needs equal clouds.")
        labels: Any = {} if data.truths is None else {"labels": np.array(data.truths)}
        np.savez(folder / "points.npz", points=np.stack(data.inputs), names=data.ids, **labels)


def _one_way(start: Any, end: Any) -> float:
    """By a tree, since a matrix of all distances grows with the square of the points."""
    return float(np.square(KDTree(np.asarray(end)).query(np.asarray(start))[0]).mean())


def _no_hub(source: str) -> NoReturn:
    raise InputError("pass the torch module itself.")


points = Clouds()
