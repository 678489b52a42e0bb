"""Hash adversary generation: flip every bit, and stop pushing those that are well over."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Schedule, within_unit
from transfer_lib.engine.recipe import Method
from transfer_lib.engine.surrogate import Outputs
from transfer_lib.modalities.embedders import Anchored, require_hashers
from transfer_lib.models.classifier import Classifier


@dataclass(frozen=True)
class FlippedBits(Anchored):
    goal = "untargeted"

    margin: float = 0.5

    def __post_init__(self) -> None:
        within_unit(self, "margin")

    def resolve(self, models: Sequence[Classifier], targeted: bool) -> dict[str, Any]:
        require_hashers("hag", models)
        return {}

    def __call__(self, outputs: Outputs, batch: Batch) -> Tensor:
        agreement = outputs.logits.tanh() * self.anchor(outputs, batch).sign()
        active = agreement > -self.margin
        # Once every bit is over, all count again, since no gradient would read as a stall.
        active = active | ~active.any(1, keepdim=True)
        return -((agreement * active).sum(1) / active.sum(1) + 1).square()


METHOD = Method(
    id="hag",
    name="Hash adversary generation",
    parts=(FlippedBits(), Schedule(steps=32)),
    section="5.1",
    paper="Yang et al. 2018, Adversarial Examples for Hamming Space Search",
    fidelity="stand-in",
    note="We could not check it against the paper. The steps are those of nag, and so are the "
    "hashing models.",
)
