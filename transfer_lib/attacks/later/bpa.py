"""Backward propagation attack: give late ReLUs and the max pool smooth derivatives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from transfer_lib.attacks.later._backward import with_derivative
from transfer_lib.attacks.optimisers.mi import Momentum
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Edit, Forward, Schedule, at_least
from transfer_lib.engine.recipe import Method
from transfer_lib.models.anatomy import late_layers
from transfer_lib.models.classifier import Classifier

_LARGEST_EXPONENT = 40  # a product of two such powers of e still fits in float32


@dataclass(frozen=True)
class SmoothBackward(Edit):
    from_layer: str | None = None  # as for linbp
    temperature: float = 10.0  # multiplies a pool's inputs before the softmax

    def __post_init__(self) -> None:
        at_least(self, temperature=0)

    def resolve(self, models: Sequence[Classifier], targeted: bool) -> dict[str, Any]:
        return {"from_layer": [late_layers(model, self.from_layer)[0] for model in models]}

    def layers(self, model: Classifier) -> Sequence[str]:
        late = tuple(f"{name}." for name in late_layers(model, self.from_layer))
        modules = dict(model.network.named_modules())
        pools = [name for name, each in modules.items() if isinstance(each, nn.MaxPool2d)]
        return pools[:1] + [
            name
            for name, each in modules.items()
            if isinstance(each, nn.ReLU) and f"{name}.".startswith(late)
        ]

    def wrapper(self, model: Classifier, batch: Batch) -> Callable[[str, Forward], Forward]:
        def wrap(name: str, forward: Forward) -> Forward:
            layer = model.network.get_submodule(name)
            if isinstance(layer, nn.MaxPool2d):
                return partial(self._pooled, layer, forward)
            return partial(with_derivative, torch.relu, torch.ops.aten.silu_backward)

        return wrap

    def _pooled(self, pool: nn.MaxPool2d, forward: Forward, inputs: Tensor) -> Tensor:
        """Each window's mean under its softmax, held constant, has the gradient that we want."""
        window = partial(
            F.avg_pool2d, kernel_size=pool.kernel_size, stride=pool.stride, padding=pool.padding,
            ceil_mode=pool.ceil_mode, divisor_override=1,
        )  # fmt: skip
        with torch.no_grad():
            exact, scaled = forward(inputs), self.temperature * inputs.float()
            scaled -= scaled.amax((2, 3), keepdim=True) - _LARGEST_EXPONENT
            weights = scaled.clamp_min_(-_LARGEST_EXPONENT).exp_()
        soft = window(weights * inputs) / window(weights)
        pooled: Tensor = exact + (soft - soft.detach()).to(exact.dtype)
        return pooled


METHOD = Method(
    id="bpa",
    name="Backward propagation attack",
    parts=(SmoothBackward(), Momentum(), Schedule()),
    section="later",
    paper="Wang et al. 2023, arXiv 2306.12685",
    needs="ReLUs",
    note="Only the first max pool is changed, and its padding takes no share of the gradient.",
)
