"""What an experiment is given, and the one form in which it answers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from torch import Tensor

from transfer_lib.attacking import attack
from transfer_lib.data.imageset import ImageSet, as_image_set
from transfer_lib.engine.parts import Part, at_least
from transfer_lib.engine.recipe import Joinable
from transfer_lib.evaluation import statistics
from transfer_lib.evaluation.judge import Judge
from transfer_lib.evaluation.results import Results
from transfer_lib.evaluation.scoring import score
from transfer_lib.evaluation.statistics import Estimate
from transfer_lib.models.classifier import Classifier

Measurement = tuple[str, float | str, str, float]


class Point(NamedTuple):
    series: str
    x: float | str
    measure: str
    estimate: Estimate


@dataclass(frozen=True)
class Study:
    """A profile's photos, which have targets, and its models. The first is the surrogate."""

    photos: ImageSet
    models: Sequence[Classifier]
    eps: float
    seed: int
    precision: str

    def attack(self, recipe: Joinable, **options: Any) -> Tensor:
        options.setdefault("eps", self.eps)
        options.update(seed=self.seed, precision=self.precision)
        return attack(recipe, options.pop("surrogate", self.models[0]), self.photos, **options)

    def score(self, attacks: dict[str, Tensor], **options: Any) -> Results:
        """On the models other than the surrogate."""
        return score(attacks, self.photos, self.models[1:], check_labels=False, **options)


@dataclass(frozen=True)
class Experiment(Part):
    """Its fields are its settings, at the scale of the `standard` profile."""

    def __call__(self, study: Study) -> Iterator[Point]:
        raise NotImplementedError


@dataclass(frozen=True)
class OnPhotos(Experiment):
    photos: int = 100  # how many of the profile's


@dataclass(frozen=True)
class Repeated(Experiment):
    """The whole experiment is repeated with several seeds, and its intervals are over those."""

    repeats: int = 10

    def __post_init__(self) -> None:
        at_least(self, repeats=2)

    def once(self, seed: int) -> Iterator[Measurement]:
        raise NotImplementedError

    def __call__(self, study: Study) -> Iterator[Point]:
        found: dict[tuple[str, float | str, str], list[float]] = defaultdict(list)
        for repeat in range(self.repeats):
            for series, x, measure, value in self.once(1000 * study.seed + 10 * repeat):
                found[series, x, measure].append(value)
        for key, values in found.items():
            yield Point(*key, statistics.mean_of_few(np.array(values)))


def distortion(images: Tensor, clean: Tensor) -> pd.DataFrame:
    rows = Judge().distortion(as_image_set(images), as_image_set(clean))
    return pd.DataFrame(rows, columns=["l2", "linf", "ssim"]).drop(columns="linf")


def estimate_in(row: "pd.Series[Any]", rate: str) -> Estimate:
    return Estimate(row[rate], row[f"{rate}_low"], row[f"{rate}_high"])


def mean_success(results: Results, name: str) -> Estimate:
    return estimate_in(results.only([name]).means().iloc[0], "success")
