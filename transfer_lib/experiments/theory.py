"""Liang et al.'s theory where all is known: does adversarial transfer track knowledge transfer?"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from transfer_lib.evaluation.metrics import alpha2, deviation_ratios
from transfer_lib.experiments._study import Measurement, Repeated

_INPUTS, _HIDDEN, _OUTPUTS = 50, 100, 10


@dataclass(frozen=True)
class Theory(Repeated):
    """The victim is a random sigmoid network. The source is the same, with noise on its weights."""

    points: int = 500
    distances: tuple[float, ...] = (0, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2)  # noise over weight

    def once(self, seed: int) -> Iterator[Measurement]:
        rng = np.random.default_rng(seed)

        def weights() -> list[Tensor]:
            shapes = ((_INPUTS, _HIDDEN), (_HIDDEN, _OUTPUTS))
            # Large, or the network is nearly linear and has one attack for every point.
            return [torch.tensor(rng.normal(0, 8 / rows**0.5, (rows, n))) for rows, n in shapes]

        inputs, victim, noise = (
            torch.tensor(rng.normal(size=(self.points, _INPUTS))),
            weights(),
            weights(),
        )
        wanted, own = _answer(victim, inputs)
        best_move = torch.einsum("ni,nio->no", _attack(own), own)
        for distance in self.distances:
            source = [
                (a + distance * b) / np.hypot(1, distance)
                for a, b in zip(victim, noise, strict=True)
            ]
            given, jacobians = _answer(source, inputs)
            delta = _attack(jacobians)
            here, there = (torch.einsum("ni,nio->no", delta, each) for each in (jacobians, own))
            ratios = deviation_ratios(there.norm(dim=1), best_move.norm(dim=1))
            yield "alpha-1", distance, "value", float(ratios.mean())
            yield "alpha-2", distance, "value", alpha2(here, there)
            yield "knowledge transfer", distance, "value", _explained(given, wanted)


def _answer(weights: list[Tensor], inputs: Tensor) -> tuple[Tensor, Tensor]:
    """The outputs, and their Jacobians as (points, inputs, outputs)."""
    hidden = (inputs @ weights[0]).sigmoid()
    return hidden @ weights[1], (weights[0] * (hidden * (1 - hidden))[:, None]) @ weights[1]


def _attack(jacobians: Tensor) -> Tensor:
    """As eps shrinks, the best perturbation is the Jacobian's first singular vector."""
    best: Tensor = torch.linalg.svd(jacobians, full_matrices=False).U[..., 0]
    return best


def _explained(given: Tensor, wanted: Tensor) -> float:
    """The share of the victim's variance that an affine map of the source explains, held out."""
    (train, test), (known, unknown) = F.pad(given, (0, 1), value=1).chunk(2), wanted.chunk(2)
    errors = test @ torch.linalg.lstsq(train, known, driver="gelsd").solution - unknown
    return float(1 - errors.square().sum() / (unknown - unknown.mean(0)).square().sum())


EXPERIMENT = Theory()
