"""The intermediate level attack with length and direction as separate terms."""

from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor

from transfer_lib.attacks.components.ilap import IntermediateProjection
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Schedule
from transfer_lib.engine.recipe import Method


@dataclass(frozen=True)
class IntermediateFlexible(IntermediateProjection):
    length_weight: float = 0.8

    def score(self, change: Tensor, wanted: Tensor, batch: Batch) -> Tensor:
        heading = F.normalize(wanted)
        if batch.step == 0:  # nothing has changed yet, so there is no cosine
            return (change * heading).sum(1)
        length: Tensor = change.norm(dim=1) / wanted.norm(dim=1).clamp_min(1e-12)
        return self.length_weight * length + (F.normalize(change) * heading).sum(1)


METHOD = Method(
    id="ilaf",
    name="Intermediate level, flexible",
    parts=(IntermediateFlexible(), Schedule(least_step=1 / 3)),
    section="3.4",
    equation="43",
    paper="Huang et al. 2019, arXiv 1907.10823",
    needs="a feature layer",
    note="Norms are for each image, where the authors' code takes one over the batch.",
)
