"""Choosing the members of an ensemble from a pool."""

from collections.abc import Callable
from functools import cache

import numpy as np

Members = tuple[int, ...]
Fitness = Callable[[Members], float]


def greedy(pool: int, size: int, fitness: Fitness) -> Members:
    chosen: Members = ()
    for _ in range(size):
        grown = [tuple(sorted((*chosen, each))) for each in range(pool) if each not in chosen]
        chosen = max(grown, key=fitness)
    return chosen


def genetic(
    pool: int, size: int, fitness: Fitness, population: int, generations: int, seed: int
) -> Members:
    """Fit parents pool their members, a child draws its own from those, and some swap one."""
    rng, fitness = np.random.default_rng(seed % 2**63), cache(fitness)

    def drawn(choices: object) -> Members:
        return tuple(sorted(rng.choice(np.asarray(choices), size, replace=False).tolist()))

    alive = [drawn(range(pool)) for _ in range(population)]
    for _ in range(generations):
        odds = np.array([fitness(each) for each in alive]) + 1e-9
        children = []
        for parents in rng.choice(len(alive), (population, 2), p=odds / odds.sum()):
            child = drawn(sorted({member for each in parents for member in alive[each]}))
            if size < pool and rng.random() < 0.3:
                stranger = int(rng.choice(np.setdiff1d(range(pool), child)))
                child = tuple(sorted((*rng.permutation(child)[1:].tolist(), stranger)))
            children.append(child)
        alive = sorted(sorted({*alive, *children}), key=fitness, reverse=True)[:population]
    return max(alive, key=fitness)
