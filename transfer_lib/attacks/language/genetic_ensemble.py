"""Search a pool of models for the ensemble whose examples transfer best, and attack that."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from transfer_lib.attacks.language.pwws import SalientSwaps
from transfer_lib.core.errors import require, unknown
from transfer_lib.engine.parts import at_least
from transfer_lib.engine.recipe import Method
from transfer_lib.modalities.job import Job
from transfer_lib.modalities.parts import Preparation, Prepared
from transfer_lib.modalities.selection import Members, genetic, greedy
from transfer_lib.modalities.swaps import CANDIDATES, Panel
from transfer_lib.training.trained import State

_SEARCHES = ("genetic", "greedy")


@dataclass(frozen=True)
class OnTheChosen(SalientSwaps, Prepared):
    trained_by, inherits = ("genetic_ensemble",), CANDIDATES

    def __call__(self, job: Job) -> Iterator[str]:
        job.models = [job.models[each] for each in self.trained.record["members"]]
        return super().__call__(job)


@dataclass(frozen=True)
class EnsembleSearch(Preparation):
    size: int = 3
    search: str = "genetic"
    population: int = 20
    generations: int = 50

    def __post_init__(self) -> None:
        at_least(self, size=1, population=2, generations=1)
        if self.search not in _SEARCHES:
            raise unknown("search", self.search, _SEARCHES)

    def __call__(self, job: Job) -> State:
        pool = len(job.models)
        require(self.size < pool, f"Choosing {self.size} needs a pool of more, not of {pool}.")
        rates = transfer_rates(job)

        def fitness(members: Members) -> float:
            """The mean, over the other models, of the best rate from any member."""
            return float(np.delete(rates[list(members)].max(0), members).mean())

        if self.search == "greedy":
            members = greedy(pool, self.size, fitness)
        else:
            members = genetic(
                pool, self.size, fitness, self.population, self.generations, job.request.seed
            )
        job.notes |= {
            "members": members,
            "fitness": fitness(members),
            "rates": rates.round(4).tolist(),
        }
        return {}


def transfer_rates(job: Job) -> np.ndarray:
    """(source, victim): the share of the texts that the victim had right and now has wrong."""
    (attack,) = job.fitted.recipe.every(OnTheChosen)
    singles, labels = [job.through([each]) for each in job.models], np.array(job.data.truths)
    made = [[*SalientSwaps.__call__(attack, each)] for each in singles]
    columns = []
    for victim in (Panel(each, "float32") for each in singles):
        right = victim(job.data.inputs).argmax(1).numpy() == labels
        fooled = [(victim(texts).argmax(1).numpy() != labels) & right for texts in made]
        columns.append(np.sum(fooled, 1) / max(right.sum(), 1))
    return np.array(columns).T


METHOD = Method(
    id="genetic_ensemble",
    name="Genetic ensemble",
    parts=(OnTheChosen(),),
    training=EnsembleSearch(),
    section="5.2",
    paper="Yuan et al. 2020, EMNLP 2021",
    needs="an ensemble",
    fidelity="scaled down",
    note="The surrogates are the pool, and the attack on the chosen ones is pwws. The fitness "
    "could not be checked against the paper, and the search's sizes are ours.",
    erratum='"Generic algorithm" should be genetic.',
)
