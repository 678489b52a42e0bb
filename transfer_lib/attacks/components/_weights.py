"""Attacking other weights of the surrogate's architecture, one set after another."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Estimator, Gradient, Part, refuse_fixed_features
from transfer_lib.models.reweighting import load_weights
from transfer_lib.training.trained import State, UsesTraining


@dataclass(frozen=True)
class SampledWeights(UsesTraining, Estimator):
    """The mean gradient over this step's weights. One tuned copy takes each set in turn."""

    swaps_weights = True

    @property
    def per_step(self) -> int:
        return 1

    def weights(self, number: int, batch: Batch) -> State:
        raise NotImplementedError

    def check_company(self, parts: Sequence[Part]) -> None:
        refuse_fixed_features(parts, f"{self.trained_by[0]} changes the weights at every step")

    def prepare(self, batch: Batch) -> None:
        # A probe runs before the first set is drawn, and must not meet the last batch's.
        first = self.trained.state(self.trained.groups[0], batch.clean.device)
        load_weights(batch.surrogates[0].tuned, first)

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return steps * (self.per_step - 1) * copies * surrogates

    def __call__(self, point: Tensor, gradient: Gradient, batch: Batch) -> Tensor:
        total = torch.zeros_like(point)
        for number in range(self.per_step):
            load_weights(batch.surrogates[0].tuned, self.weights(number, batch))
            total += gradient(point)
        return total / self.per_step


@dataclass(frozen=True)
class Snapshots(SampledWeights):
    """One stored snapshot at each step, in a shuffled order that visits all before it repeats."""

    trained_by = ("lgv",)

    def weights(self, number: int, batch: Batch) -> State:
        groups, queue = self.trained.groups, batch.memory.setdefault("snapshots", [])
        if not queue:
            (order,) = batch.shared_draws("order").on_host(lambda rng: rng.permutation(len(groups)))
            queue += order.tolist()
        state: State = self.trained.state(groups[queue.pop()], batch.clean.device)
        return state
