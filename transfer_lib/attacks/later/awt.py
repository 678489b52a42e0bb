"""Adversarial weight tuning: teach the surrogate to resist the attack so far, and go on."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from transfer_lib.attacks.later.pgn import PenalisedNorm
from transfer_lib.attacks.optimisers.mi import Momentum
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.objectives import cross_entropy
from transfer_lib.engine.parts import Gradient, Part, Schedule, at_least, refuse_fixed_features
from transfer_lib.engine.recipe import Method
from transfer_lib.engine.surrogate import Surrogate

_MOMENTUM = 0.5


@dataclass(frozen=True)
class WeightTuning(PenalisedNorm):
    learns_weights = True

    weight_rate: float = 0.002 / 32
    sharpness: float = 0.005  # how far the weights look uphill before they descend

    def __post_init__(self) -> None:
        super().__post_init__()
        at_least(self, weight_rate=0, sharpness=0)

    def check_company(self, parts: Sequence[Part]) -> None:
        refuse_fixed_features(parts, "awt changes the weights at every step")

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return super().extra_passes(steps, copies, surrogates) + 4 * steps * surrogates

    def prepare(self, batch: Batch) -> None:
        weights = [weight for each in batch.surrogates for weight in each.model.parameters()]
        batch.memory["untuned"] = weights, [weight.clone() for weight in weights]
        batch.memory["descent"] = torch.optim.SGD(weights, self.weight_rate, _MOMENTUM)

    def __call__(self, point: Tensor, gradient: Gradient, batch: Batch) -> Tensor:
        for surrogate in batch.surrogates:
            self._set_gradients(surrogate, point, batch)
        batch.memory["descent"].step()
        direction = super().__call__(point, gradient, batch)
        if batch.step + 1 == batch.steps:  # the next image starts from the published weights
            torch._foreach_copy_(*batch.memory["untuned"])
        return direction

    def _set_gradients(self, surrogate: Surrogate, point: Tensor, batch: Batch) -> None:
        """Sharpness-aware minimisation: the gradient a little uphill of the weights."""
        weights: list[Tensor] = list(surrogate.model.parameters())

        def slope() -> list[Tensor]:
            surrogate.model.requires_grad_()
            logits = surrogate(torch.cat([point, batch.clean])).logits
            loss = -batch.sign * cross_entropy(logits, batch).sum() / len(point)
            found = torch.autograd.grad(loss, weights, materialize_grads=True)
            surrogate.model.requires_grad_(False)
            return list(found)

        uphill = slope()
        length = torch.nn.utils.get_total_norm(uphill).clamp_min(1e-12)
        torch._foreach_mul_(uphill, self.sharpness / length)
        torch._foreach_add_(weights, uphill)
        for weight, found in zip(weights, slope(), strict=True):
            weight.grad = found
        torch._foreach_sub_(weights, uphill)


METHOD = Method(
    id="awt",
    name="Adversarial weight tuning",
    parts=(WeightTuning(), Momentum(), Schedule()),
    section="later",
    paper="Chen et al. 2025, arXiv 2408.09469",
    note="The weights are tuned for each image alone, so that no result depends on its batch. "
    "TransferAttack tunes them on a batch's mean loss, so the rate is one image's share of 32.",
)
