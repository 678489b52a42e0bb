"""Gradient relevance: trust the neighbours where they disagree, and slow pixels that dither."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from transfer_lib.attacks.optimisers.mi import Momentum
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.constraints import normalised
from transfer_lib.engine.parts import (
    Estimator,
    Gradient,
    Schedule,
    Step,
    at_least,
    sample_count,
    within_unit,
)
from transfer_lib.engine.recipe import Method


@dataclass(frozen=True)
class Relevance(Estimator):
    neighbours: int = sample_count(20, fewest=1)
    radius: float = 3.5  # in units of eps

    def __post_init__(self) -> None:
        at_least(self, neighbours=1, radius=0)

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return steps * self.neighbours * copies * surrogates

    def __call__(self, point: Tensor, gradient: Gradient, batch: Batch) -> Tensor:
        here = gradient(point)
        near = gradient(batch.neighbours(point, self.radius, self.neighbours))
        relevance = F.cosine_similarity(normalised(here).flatten(1), normalised(near).flatten(1))
        return near.lerp(here, relevance[:, None, None, None])


@dataclass(frozen=True)
class DecayingStep(Step):
    attenuation: float = 0.94

    def __post_init__(self) -> None:
        within_unit(self, "attenuation")

    def __call__(self, direction: Tensor, batch: Batch) -> Tensor:
        signs = direction.sign()
        factor, before = batch.memory.get("decay indicator", (torch.ones_like(signs), signs))
        factor = torch.where(signs == before, factor, self.attenuation * factor)
        batch.memory["decay indicator"] = factor, signs
        return factor * super().__call__(direction, batch)


METHOD = Method(
    id="gra",
    name="Gradient relevance",
    parts=(Relevance(), Momentum(), DecayingStep(), Schedule()),
    section="3.2",
    paper="Zhu et al., ICCV 2023",
    erratum="The survey's attention is one cosine for each image.",
)
