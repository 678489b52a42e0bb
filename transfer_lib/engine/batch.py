"""What the parts of an attack know about the images in hand."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from transfer_lib.engine.constraints import Constraint
from transfer_lib.engine.randomness import Draws
from transfer_lib.engine.surrogate import Surrogate


@dataclass
class Batch:
    """Parts are immutable: whatever one carries from step to step goes in `memory`."""

    clean: Tensor
    labels: Tensor
    target: Tensor | None
    constraint: Constraint
    surrogates: Sequence[Surrogate]
    steps: int
    step_size: float
    seed: int
    keys: Sequence[bytes]
    batch_size: int
    step: int = 0
    memory: dict[str, Any] = field(default_factory=dict)
    adversarial: Tensor = field(init=False)
    _draws: dict[str, Draws] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self.adversarial = self.clean

    @property
    def interest(self) -> Tensor:
        """The class that the attack is about: the target, or else the label."""
        return self.labels if self.target is None else self.target

    @property
    def sign(self) -> int:
        """1 if the attack raises the class of interest, -1 if it lowers it."""
        return -1 if self.target is None else 1

    @property
    def copies_per_pass(self) -> int:
        """How many copies of these images fit in one forward pass."""
        return max(self.batch_size // len(self.clean), 1)

    def interest_logit(self, logits: Tensor) -> Tensor:
        return logits.gather(1, self.interest[:, None])[:, 0]

    def draws(self, purpose: str) -> Draws:
        if purpose not in self._draws:
            self._draws[purpose] = Draws(self.seed, purpose, self.keys, self.clean.device)
        return self._draws[purpose]
