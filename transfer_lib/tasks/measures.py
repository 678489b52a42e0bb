"""A victim's score, with a 95% interval whose unit is the input."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from transfer_lib.evaluation import statistics
from transfer_lib.modalities.examples import Examples, check_classes

_RESAMPLES = 200


class Score(NamedTuple):
    value: float
    low: float
    high: float
    total: int  # what it is counted over


Scores = dict[str, Score]


class Hearing(NamedTuple):
    """One victim's answers for one set of inputs."""

    model: Any
    answers: Sequence[Any]
    before: Sequence[Any]  # for the clean inputs
    data: Examples  # the clean inputs, with their truths and the attack's aims
    inputs: Sequence[Any]
    ask: Callable[[Examples], Sequence[Any]]

    @property
    def truths(self) -> Sequence[Any]:
        assert self.data.truths is not None
        return self.data.truths


def share(hits: ArrayLike) -> Score:
    flags = np.asarray(hits, bool)
    return Score(*statistics.rate(int(flags.sum()), len(flags)), len(flags))


def average(values: ArrayLike) -> Score:
    numbers = np.asarray(values, float)
    return Score(*statistics.mean(numbers), len(numbers))


def pooled(hits: ArrayLike, totals: ArrayLike) -> Score:
    """A share of pixels or views, of which each input has several."""
    parts, wholes = (np.asarray(each, float)[:, None] for each in (hits, totals))
    return Score(*statistics.mean_rate(parts, wholes), int(wholes.sum()))


def resampled(count: int, statistic: Callable[[np.ndarray], float]) -> Score:
    """For a measure of a whole set, such as mAP. `statistic` takes rows, which may repeat."""
    rows = np.arange(count)
    value = statistic(rows)
    if count < 2 or np.isnan(value):
        return Score(value, np.nan, np.nan, count)
    once = cache(lambda drawn: statistic(np.array(drawn)))  # a few inputs have few resamples
    draws = stats.bootstrap(
        (rows,), lambda drawn: once(tuple(sorted(drawn))), n_resamples=_RESAMPLES, vectorized=False,
        method="percentile", rng=0,
    ).bootstrap_distribution  # fmt: skip
    low, high = np.nanquantile(draws, [0.025, 0.975])
    return Score(value, min(float(low), value), max(float(high), value), count)


def classified(heard: Hearing) -> Scores:
    """For answers that are logits."""
    check_classes(heard.truths, len(heard.answers[0]), heard.model.name)
    said, before = (np.array([int(row.argmax()) for row in each]) for each in heard[1:3])
    truths = np.array(heard.truths)
    right = before == truths
    scores = {"accuracy": share(said == truths), "fooled": share((said != truths)[right])}
    if heard.data.aims is not None:
        scores["on target"] = share((said == np.array(heard.data.aims))[right])
    return scores
