"""What an experiment is given, and the one form in which it answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from torch import Tensor

from transfer_lib.attacking import attack
from transfer_lib.data.imageset import ImageSet
from transfer_lib.engine.parts import Part
from transfer_lib.engine.recipe import Joinable
from transfer_lib.evaluation.results import Results
from transfer_lib.evaluation.scoring import score
from transfer_lib.evaluation.statistics import Estimate
from transfer_lib.models.classifier import Classifier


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
        return attack(recipe, self.models[0], self.photos, **options)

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


def mean_success(results: Results, name: str) -> Estimate:
    row = results.only([name]).means().iloc[0]
    return Estimate(row["success"], row["success_low"], row["success_high"])
