"""The objects in a scene, and which of them go together."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from transfer_lib.core.errors import require

SURE = 0.5  # the score from which a detection counts as reported
SAME_PLACE = 0.3  # the overlap from which two boxes are on one object


@dataclass(frozen=True, eq=False)
class Objects:
    """Boxes are (left, top, right, bottom), as shares of the image's sides. Labels are names."""

    boxes: Tensor
    labels: tuple[str, ...]
    scores: Tensor | None = None
    crowds: "Objects | None" = None  # regions where a detection is neither right nor wrong

    def __post_init__(self) -> None:
        boxes = torch.as_tensor(self.boxes, dtype=torch.float32).reshape(-1, 4)
        object.__setattr__(self, "boxes", boxes)
        object.__setattr__(self, "labels", tuple(self.labels))
        require(len(boxes) == len(self.labels), "Give one label for each box.")
        require(
            ((boxes >= -0.1) & (boxes <= 1.1)).all() and (boxes[:, 2:] >= boxes[:, :2]).all(),
            "A box is (left, top, right, bottom), from 0 to 1. Divide pixels by the image's sides.",
        )

    def __len__(self) -> int:
        return len(self.labels)

    def sure(self) -> "Objects":
        rows = range(len(self)) if self.scores is None else (self.scores >= SURE).nonzero()[:, 0]
        kept = [int(row) for row in rows]
        return Objects(self.boxes[kept], tuple(self.labels[row] for row in kept))

    @property
    def centres(self) -> Tensor:
        return (self.boxes[:, :2] + self.boxes[:, 2:]) / 2

    @property
    def sides(self) -> Tensor:
        return self.boxes[:, 2:] - self.boxes[:, :2]


class Relabel(NamedTuple):
    """An aim: the object in `box` is to be reported as `label`."""

    box: Tensor
    label: str


class Context:
    """For each pair of classes: in how many scenes both appear, and how far apart."""

    def __init__(self, names: Sequence[str], tensors: dict[str, Tensor]) -> None:
        self.names, self.tensors = list(names), tensors
        self.together, self.distances, self.sides = (
            tensors[key].cpu().numpy() for key in ("together", "distances", "sides")
        )
        self.number = {name: place for place, name in enumerate(self.names)}

    @classmethod
    def of(cls, scenes: Iterable[Objects]) -> "Context":
        scenes = list(scenes)
        names = sorted({label for scene in scenes for label in scene.labels})
        require(names, "The scenes for the context hold no objects.")
        number, count = {name: place for place, name in enumerate(names)}, len(names)
        together, sides = np.zeros((count, count)), np.zeros((count, 3))
        moments = np.zeros((count, count, 3))
        for scene in scenes:
            labels = [number[label] for label in scene.labels]
            np.add.at(sides, labels, np.column_stack([np.ones(len(labels)), scene.sides.numpy()]))
            apart, seen = torch.cdist(scene.centres, scene.centres).numpy(), set()
            for one, other in permutations(range(len(labels)), 2):
                moments[labels[one], labels[other]] += apart[one, other] ** np.arange(3)
                seen.add((labels[one], labels[other]))
            for pair in seen:
                together[pair] += 1
        mean, square = (moments[..., 1:] / moments[..., :1].clip(1)).transpose(2, 0, 1)
        found: dict[str, Any] = {
            "together": together,
            "distances": np.dstack([mean, (square - mean**2).clip(0) ** 0.5]),
            "sides": sides[:, 1:] / sides[:, :1],
        }
        return cls(names, {key: torch.tensor(value).float() for key, value in found.items()})

    def allows(self, labels: Iterable[str]) -> bool:
        """The defence: every two classes in the scene have been seen together."""
        return all(
            one in self.number
            and other in self.number
            and self.together[self.number[one], self.number[other]] > 0
            for one, other in combinations(set(labels), 2)
        )
