"""What a generator's loss is given at each step."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from transfer_lib.engine.surrogate import Surrogate
from transfer_lib.generators.generator import Cue, Generator, perturbed

# The weighted terms of a loss, by name. Their sum is minimised.
Terms = dict[str, Tensor]


class Learner(NamedTuple):
    network: nn.Module
    optimiser: torch.optim.Optimizer


@dataclass
class Lesson:
    images: Tensor
    cue: Cue
    generator: Generator
    surrogates: Sequence[Surrogate]
    layers: Sequence[str]  # those that the training's `layers` named
    kept: Any  # what the training's `prepare` returned
    made: Tensor = field(init=False)  # the latest adversarial images, as constants

    def adversarial(self, *views: Tensor) -> Tensor:
        """For the batch, or for several views of it, one after another."""
        images = torch.cat(views) if views else self.images
        cue = self.cue.of(torch.arange(len(images), device=images.device) % len(self.images))
        adversarial = perturbed(images, self.generator(images, cue), cue.radius)
        self.made = adversarial.detach()
        return adversarial

    def logits(self, images: Tensor) -> Tensor:
        """The mean of the surrogates'."""
        return torch.stack([each(images).logits for each in self.surrogates]).mean(0)

    @property
    def target(self) -> Tensor:
        assert self.cue.target is not None
        return self.cue.target


def margin(logits: Tensor, labels: Tensor, target: Tensor | None) -> Tensor:
    """Carlini and Wagner's margin for each image: it is negative once the attack succeeds."""
    interest = (labels if target is None else target)[:, None]
    own = torch.arange(logits.shape[1], device=logits.device) == interest
    lead = (logits * own).sum(1) - logits.masked_fill(own, -torch.inf).amax(1)
    return lead if target is None else -lead
