"""Black-box feature attack: weigh features as fia does, at probes that already fool the model."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from transfer_lib.attacks.components._features import ByImportance
from transfer_lib.attacks.optimisers.mi import Momentum
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.constraints import L2
from transfer_lib.engine.objectives import cross_entropy
from transfer_lib.engine.parts import Schedule, at_least, sample_count
from transfer_lib.engine.recipe import Method
from transfer_lib.engine.surrogate import Surrogate


@dataclass(frozen=True)
class ProbedImportance(ByImportance):
    probes: int = sample_count(30, fewest=2)
    radius: float = 1.15  # the root mean square distance to each probe, in units of eps

    def __post_init__(self) -> None:
        at_least(self, probes=1, radius=0)

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return (1.5 * self.probes + 0.5) * surrogates

    def importance(self, surrogate: Surrogate, batch: Batch) -> Tensor:
        ball, probe, total = batch.constraint, batch.clean, batch.clean.new_zeros(())
        length = ball.per_pixel(self.radius * ball.eps, probe) * math.sqrt(probe[0].numel())
        for number in range(self.probes + 1):
            leaf, last = probe.detach().requires_grad_(), number == self.probes
            outputs = surrogate(leaf, self.layers(surrogate.model))
            if number:
                support = batch.interest_logit(outputs.logits).sum()
                (found,) = torch.autograd.grad(support, outputs.features, retain_graph=not last)
                total = total + found.flatten(1).float()
            if not last:
                loss = -batch.sign * cross_entropy(outputs.logits, batch).sum()
                probe = batch.clean + length * L2(1).steepest(*torch.autograd.grad(loss, leaf))
        return total


METHOD = Method(
    id="bfa",
    name="Black-box feature attack",
    parts=(ProbedImportance(), Momentum(), Schedule()),
    section="later",
    paper="Wang et al. 2024, Neurocomputing",
    needs="a feature layer",
    note="The probes' distance follows eps: at 16/255 and 224 px it is the paper's 28, in L2. A "
    "probe's two gradients share one forward pass. The targeted form is our choice.",
)
