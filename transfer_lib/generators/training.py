"""A generator method, as its networks and its loss terms. `generators/course.py` runs it."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from transfer_lib.core.errors import require, unknown
from transfer_lib.data.imageset import ImageSet
from transfer_lib.engine.parts import Goal, at_least, within_unit
from transfer_lib.engine.surrogate import Surrogate
from transfer_lib.generators.course import Course
from transfer_lib.generators.generator import Blueprint, Generator
from transfer_lib.generators.lesson import Lesson, Terms
from transfer_lib.generators.networks import ResnetBackbone
from transfer_lib.generators.outputs import OUTPUTS
from transfer_lib.generators.subsets import diverse_subsets
from transfer_lib.models.classifier import Classifier
from transfer_lib.training.session import Session, Training
from transfer_lib.training.trained import State


@dataclass(frozen=True)
class GeneratorTraining(Training):
    """Subclasses give `losses`. The defaults are those that most of the papers share."""

    resumes = True
    uses_labels = False
    takes_ensemble = True
    learns_untargeted_too: ClassVar[bool] = False  # on about a fifth of the images

    epochs: int = 10
    batch_size: int = 16
    rate: float = 2e-4
    decay: bool = False  # lower the rate in a straight line to zero, which suits a short training
    eps: float = 10 / 255
    photos: int | None = None  # of more, a random sample
    crop: int | None = None  # train on random squares of this side, at the photos' own scale
    width: int = 64
    fold: int = 1  # treat each square of this side as one position, for about fold² less time
    positions: int = 0  # the side of a table of learned gains, tiled over the smallest maps
    spread: float | None = None  # fix the deviation before the tanh, to allow a far higher rate
    output: str = "image"
    smooth: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        lowest = {"width": 1, "fold": 1, "positions": 0, "eps": 1 / 255, "photos": 1, "crop": 8}
        lowest["spread"] = 0.01
        at_least(
            self, **{name: low for name, low in lowest.items() if vars(self)[name] is not None}
        )
        if self.output not in OUTPUTS:
            raise unknown("output", self.output, OUTPUTS)

    def sample(self, data: ImageSet, seed: int) -> ImageSet:
        if self.photos is None or self.photos >= len(data):
            return data
        rows = np.random.default_rng(seed % 2**64).choice(len(data), self.photos, replace=False)
        return data.take(sorted(rows.tolist()))

    def generator(self, blueprint: Blueprint) -> Generator:
        raise NotImplementedError

    def losses(self, lesson: Lesson) -> Terms:
        raise NotImplementedError

    def layers(self, model: Classifier) -> Sequence[str]:
        """The surrogate's layers that the losses read."""
        return ()

    def subsets(self, model: Classifier, classes: int) -> list[list[int]]:
        """A generator is trained for each list of targets. An empty one is untargeted."""
        return [[]]

    def surrogates(self, session: Session, layers: Sequence[str]) -> list[Surrogate]:
        return [each.frozen(layers) for each in session.members()]

    def prepare(self, session: Session, surrogates: Sequence[Surrogate], aims: list[int]) -> Any:
        """What becomes `lesson.kept`. A `Learner` is an opponent, and steps after each batch."""
        return None

    def opponent_losses(self, lesson: Lesson) -> Terms:
        raise NotImplementedError

    def steps_per_batch(self) -> int:
        return 1

    def optimiser(self, parameters: list[Tensor]) -> torch.optim.Optimizer:
        return torch.optim.Adam(parameters, self.rate, (0.5, 0.999), foreach=True)

    def __call__(self, session: Session) -> State:
        return Course(self, session).run()


@dataclass(frozen=True)
class ResnetTraining(GeneratorTraining):
    blocks: int = 6
    dropout: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        at_least(self, blocks=0)
        within_unit(self, "dropout")

    def backbone(self, code: int = 0) -> ResnetBackbone:
        return ResnetBackbone(
            self.width, self.blocks, self.dropout, self.fold, self.positions, code
        )

    def generator(self, blueprint: Blueprint) -> Generator:
        return Generator(self.backbone())


@dataclass(frozen=True)
class OnePerTarget(GeneratorTraining):
    """With `targets`, a separate generator for each. Without, an untargeted one."""

    goal: ClassVar[Goal] = "any"

    targets: int | tuple[int, ...] | None = None

    def subsets(self, model: Classifier, classes: int) -> list[list[int]]:
        require(
            self.targets is not None or self.goal != "targeted",
            "This method trains a generator for each target class. Give targets=, such as 959.",
        )
        return [[]] if self.targets is None else [[each] for each in _listed(self.targets, classes)]


@dataclass(frozen=True)
class Conditional(GeneratorTraining):
    """One generator for all `targets`, or for each subset of them. By default, every class."""

    targets: int | tuple[int, ...] | None = None
    subset_size: int | None = None

    def subsets(self, model: Classifier, classes: int) -> list[list[int]]:
        targets = _listed(tuple(range(classes)) if self.targets is None else self.targets, classes)
        if self.subset_size is None:
            return [targets]
        at_least(self, subset_size=1)
        return diverse_subsets(model, targets, self.subset_size)


def _listed(targets: object, classes: int) -> list[int]:
    given = list(targets) if isinstance(targets, tuple) else [targets]
    found = [int(each) for each in given if isinstance(each, Integral) and 0 <= int(each) < classes]
    require(
        given and len(set(found)) == len(given),
        f"targets must be a class number from 0 to {classes - 1}, or a list of different ones, "
        f"not {targets!r:.60}.",
    )
    return found
