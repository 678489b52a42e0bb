"""Raise one topic in a document, by swapping a few words for similar ones that belong to it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from transfer_lib.core.errors import require
from transfer_lib.engine.parts import at_least
from transfer_lib.engine.recipe import Method
from transfer_lib.modalities.job import Job
from transfer_lib.modalities.parts import Preparation, Prepared
from transfer_lib.modalities.selection import Members, greedy
from transfer_lib.modalities.swaps import CANDIDATES, Sentence, Swaps, single_swaps
from transfer_lib.modalities.topic_models import TopicModel, aimed_ranks, own_numbers
from transfer_lib.models.classifier import Classifier
from transfer_lib.training.trained import State


@dataclass(frozen=True)
class TowardsTopic(Swaps, Prepared):
    """Without `trained`, it uses every surrogate."""

    task, goal, trained_by = "topics", "targeted", ("topic_attack",)
    inherits = CANDIDATES

    share: float = 0.05

    def resolve(self, models: Sequence[Classifier], targeted: bool) -> dict[str, object]:
        return {} if self.trained is None else super().resolve(models, targeted)

    def __call__(self, job: Job) -> Iterator[str]:
        if self.trained is not None:
            job.models = [job.models[each] for each in self.trained.record["members"]]
        return self.raised(job, self.options(job))

    def raised(self, job: Job, options: Mapping[str, Sequence[str]]) -> Iterator[str]:
        tables = [(_belonging(each), own_numbers(each, job.data.aims or ())) for each in job.models]
        for row, text in enumerate(job.data.inputs):

            def weight(word: str, row: int = row) -> float:
                return sum(table[word][topics[row]] for table, topics in tables if word in table)

            sentence, chosen = Sentence(text), dict[int, str]()
            gains = {
                (place, new): weight(new) - weight(sentence.words[place])
                for place, new in single_swaps(sentence, options)
            }
            for place, new in sorted(gains, key=lambda swap: -gains[swap]):
                if gains[place, new] > 0 and len(chosen) < self.allowance(sentence):
                    chosen.setdefault(place, new)
            yield sentence.swapped(chosen)


def _belonging(model: TopicModel) -> dict[str, list[float]]:
    """For each word, each topic's share of it."""
    shares = model.topics / (model.topics.sum() + 1e-12)
    return dict(zip(shares.columns, shares.to_numpy().T.tolist(), strict=True))


@dataclass(frozen=True)
class ChooseOnTheRest(Preparation):
    size: int = 3

    def __post_init__(self) -> None:
        at_least(self, size=1)

    def __call__(self, job: Job) -> State:
        (attack,), pool = job.fitted.recipe.every(TowardsTopic), job.models
        require(self.size < len(pool), f"Choosing {self.size} needs a pool of more.")
        options, aims = attack.options(job), job.data.aims or ()
        before = [aimed_ranks(each, job.data.inputs, aims) for each in pool]

        def rise(members: Members) -> float:
            made = [*attack.raised(replace(job, models=[pool[each] for each in members]), options)]
            others = (each for each in range(len(pool)) if each not in members)
            return float(np.mean([before[n] - aimed_ranks(pool[n], made, aims) for n in others]))

        job.notes["members"] = greedy(len(pool), self.size, rise)
        return {}


METHOD = Method(
    id="topic_attack",
    name="Attack on topic models",
    parts=(TowardsTopic(),),
    training=ChooseOnTheRest(),
    section="5.2",
    paper="Wang et al. 2022, Transferable adversarial examples can efficiently fool topic models",
    fidelity="stand-in",
    note="It is a reconstruction, since the paper could not be read. Swaps are scored from the "
    "topics' word weights, with no query. Training is optional, and chooses the ensemble.",
)
