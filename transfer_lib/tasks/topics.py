"""Topic models."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import torch

from transfer_lib.core.errors import require
from transfer_lib.modalities.job import Job
from transfer_lib.modalities.topic_models import Topic, TopicModel, aimed_ranks
from transfer_lib.tasks.measures import Hearing, Scores, average, share
from transfer_lib.tasks.task import Judge, one_each
from transfer_lib.tasks.text import Text, words_changed


@dataclass(frozen=True)
class Topics(Text):
    """A target is a topic's number in the first surrogate. Others' topics are matched to it."""

    name, classifies = "topics", False

    def model(self, source: Any, **options: Any) -> TopicModel:
        """A fitted scikit-learn pipeline, from a vectoriser to LDA or NMF."""
        if isinstance(source, TopicModel):
            return source
        return TopicModel(source, **({"name": "topic model"} | options))

    def judge(self, model: TopicModel, device: torch.device) -> Judge:
        return lambda data: list(data.inputs)  # a rank is read once the topic is known

    def reference(self, answer: Any) -> None:
        return None

    def aims(self, job: Job, target: Any) -> Sequence[Topic]:
        """By default a topic at random, from the lower half of each document's ranking."""
        model, count = job.models[0], len(job.models[0].topics)
        if target is None:
            pairs = zip(model.ranks(job.data.inputs), job.generators("aim"), strict=True)
            target = [int(rng.choice(np.flatnonzero(row >= np.median(row)))) for row, rng in pairs]
        numbers = one_each(target, len(job.data))
        known = all(isinstance(each, Integral) and 0 <= int(each) < count for each in numbers)
        require(known, f"A target is a topic's number, from 0 to {count - 1}.")
        return [Topic(model, int(each)) for each in numbers]

    def scores(self, heard: Hearing) -> Scores:
        require(heard.data.aims, "Only an attack's own result knows which topics it aimed at.")
        ranks = aimed_ranks(heard.model, heard.answers, heard.data.aims or ())
        return {
            "topic's rank": average(ranks),
            "in the top 3": share(ranks <= 3),
            "words changed": words_changed(heard),
        }


topics = Topics()
