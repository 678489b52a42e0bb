"""Pay no attention and PatchOut together, with a reward for a long perturbation."""

from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor

from transfer_lib.attacks.components.patchout import PatchOut
from transfer_lib.attacks.components.pna import ConstantAttention
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Schedule, Update
from transfer_lib.engine.recipe import Method


@dataclass(frozen=True)
class LengthReward(Update):
    order = -2

    length_weight: float = 0.1

    def __call__(self, direction: Tensor, batch: Batch) -> Tensor:
        heading = F.normalize((batch.adversarial - batch.clean).flatten(1)).view_as(direction)
        return direction + self.length_weight * heading


METHOD = Method(
    id="pna_patchout",
    name="Pay no attention, with PatchOut",
    parts=(ConstantAttention(), PatchOut(), LengthReward(), Schedule()),
    section="3.4",
    paper="Wei et al. 2022, arXiv 2109.04176",
    needs="a ViT",
    erratum="The survey omits the reward for the perturbation's L2 norm.",
)
