"""Loss curves of a fixed length, however long the training."""

import torch
from torch import Tensor

from transfer_lib.core.provenance import Record
from transfer_lib.generators.lesson import Terms

_POINTS = 100


class History:
    """Each term's mean over equal stretches of the steps, and over the generators trained."""

    def __init__(self, steps: int) -> None:
        self._steps, self._points = steps, min(steps, _POINTS)
        # For each term and stretch, a sum and a count. They stay on the device until read.
        self.sums: dict[str, Tensor] = {}

    def add(self, step: int, terms: Terms) -> None:
        for name, value in terms.items():
            if name not in self.sums:
                self.sums[name] = value.new_zeros(2, self._points)
            self.sums[name][:, self._point(step)] += torch.stack([value, value**0]).detach()

    def latest(self, step: int) -> dict[str, str]:
        return {name: f"{curve[self._point(step)]:.3g}" for name, curve in self._means().items()}

    def describe(self) -> Record:
        ends = {self._point(step): step + 1 for step in range(self._steps)}
        return {"step": list(ends.values())} | self._means()

    def _means(self) -> dict[str, list[float]]:
        return {
            name: [float(f"{each:.5g}") for each in (sums[0] / sums[1]).tolist()]
            for name, sums in sorted(self.sums.items())
        }

    def _point(self, step: int) -> int:
        return step * self._points // self._steps
