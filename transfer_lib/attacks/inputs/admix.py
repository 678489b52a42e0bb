"""Admix: add a little of a photo from another class, and keep the label."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from transfer_lib.attacks.inputs._pools import as_pool, strangers
from transfer_lib.attacks.inputs.sim import ScaledCopies
from transfer_lib.attacks.optimisers.mi import Momentum
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Schedule, View, at_least, sample_count
from transfer_lib.engine.recipe import Method


@dataclass(frozen=True)
class Admixture(View):
    partners: int = sample_count(3, fewest=1)
    strength: float = 0.2
    pool: Any = None  # an image set or tensor to draw partners from; by default, the quick photos

    def __post_init__(self) -> None:
        at_least(self, partners=1, strength=0)
        object.__setattr__(self, "pool", as_pool(self.pool))

    @property
    def copies(self) -> int:
        return self.partners

    def __call__(self, images: Tensor, copy: int, batch: Batch) -> Tensor:
        # Every scaled copy of one admixture has the same partner.
        key, (drawn_for, partner) = (batch.step, copy), batch.memory.get("admix", (None, images))
        if drawn_for != key:
            partner = strangers(self.pool, batch, "admix")
            batch.memory["admix"] = key, partner
        return torch.add(images, partner, alpha=self.strength)


METHOD = Method(
    id="admix",
    name="Admix",
    parts=(Admixture(), ScaledCopies(), Momentum(), Schedule()),
    section="3.1",
    equation="15",
    paper="Wang et al. 2021, arXiv 2102.00436",
    note="Partners come from pool=, and from other classes. The authors' code shuffles the batch, "
    "which makes a result depend on it.",
    erratum="The weights of Eq 15 are fixed. Only the partner is random.",
)
