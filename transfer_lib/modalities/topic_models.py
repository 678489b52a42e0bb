"""Topic models, and how the topics of two are matched."""

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from transfer_lib.core.errors import require
from transfer_lib.core.provenance import Record


class TopicModel:
    """A fitted scikit-learn pipeline, from a vectoriser to LDA or NMF."""

    def __init__(self, pipeline: Any, name: str) -> None:
        require(
            hasattr(pipeline, "steps") and hasattr(pipeline[-1], "components_"),
            "A topic model is a fitted scikit-learn pipeline, such as "
            "make_pipeline(CountVectorizer(), LatentDirichletAllocation()).fit(documents).",
        )
        self.pipeline, self.name = pipeline, name
        weights = pipeline[-1].components_
        # By topic and word: the word's probability in the topic.
        self.topics = pd.DataFrame(
            weights / weights.sum(1, keepdims=True), columns=pipeline[:-1].get_feature_names_out()
        )

    def identity(self) -> Record:
        digest = hashlib.sha256(self.topics.to_numpy().tobytes()).hexdigest()
        return {"name": self.name, "weights": digest, "parameters": digest}

    def ranks(self, documents: Sequence[str]) -> np.ndarray:
        """Each topic's rank in each document, from 1. Topics of no weight share their ranks."""
        from scipy.stats import rankdata

        shares = self.pipeline.transform(list(documents))
        return np.asarray(rankdata(-shares.round(6), axis=1))

    def matched(self, other: "TopicModel") -> np.ndarray:
        """For each of the other's topics, ours. Where we have fewer, the rest take the closest."""
        from scipy.optimize import linear_sum_assignment

        theirs, ours = other.topics.align(self.topics, "inner", axis=1)
        require(ours.size, f"{self.name} and {other.name} share no word.")
        alike = np.sqrt(theirs.to_numpy()) @ np.sqrt(ours.to_numpy()).T
        found = alike.argmax(1)
        rows, columns = linear_sum_assignment(alike, maximize=True)
        found[rows] = columns
        return np.asarray(found)


class Topic(NamedTuple):
    """An aim: this topic of this model is to rise."""

    model: TopicModel
    number: int


def own_numbers(model: TopicModel, aims: Sequence[Topic]) -> list[int]:
    matches = {source: model.matched(source) for source in {aim.model for aim in aims}}
    return [int(matches[aim.model][aim.number]) for aim in aims]


def aimed_ranks(model: TopicModel, documents: Sequence[str], aims: Sequence[Topic]) -> np.ndarray:
    return np.asarray(model.ranks(documents)[np.arange(len(aims)), own_numbers(model, aims)])
