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
                return partial(with_derivative, forward, partial(self._shared, layer))
            derivative = torch.ops.aten.silu_backward
            return partial(with_derivative, forward, derivative, in_place=bool(layer.inplace))

        return wrap

    def _shared(self, pool: nn.MaxPool2d, gradient: Tensor, inputs: Tensor) -> Tensor:
        """Share each window's gradient among its pixels, by their softmax."""
        # One image's shares fit a CPU's cache, and channels last is how a tuned model keeps them.
        size = 1 if inputs.is_cpu else len(inputs)
        pieces = zip(*(each.movedim(1, -1).split(size) for each in (gradient, inputs)), strict=True)
        return torch.cat([self._shared_piece(pool, *each) for each in pieces]).movedim(-1, 1)

    def _shared_piece(self, pool: nn.MaxPool2d, gradient: Tensor, inputs: Tensor) -> Tensor:
        sides, strides, (top, left), gaps = (
            _pair(each) for each in (pool.kernel_size, pool.stride, pool.padding, pool.dilation)
        )
        rows, columns = (
            [slice(at * gap, at * gap + stride * (count - 1) + 1, stride) for at in range(side)]
            for side, stride, gap, count in zip(
                sides, strides, gaps, gradient.shape[1:3], strict=True
            )
        )
        # ceil_mode runs over the edge
        margins = (0, 0, left, left + strides[1], top, top + strides[0])
        scaled = F.pad(self.temperature * inputs.float(), margins, value=-torch.inf)
        places = [(slice(None), down, across) for down in rows for across in columns]
        shares, total = (
            torch.stack([scaled[at] for at in places]).softmax(0),
            torch.zeros_like(scaled),
        )
        for at, share in zip(places, shares, strict=True):
            total[at].addcmul_(share, gradient)
        return F.pad(total, [-each for each in margins]).to(gradient.dtype)


def _pair(value: Any) -> tuple[int, int]:
    return (value, value) if isinstance(value, int) else tuple(value)


METHOD = Method(
    id="bpa",
    name="Backward propagation attack",
    parts=(SmoothBackward(), Momentum(), Schedule()),
    section="later",
    paper="Wang et al. 2023, arXiv 2306.12685",
    needs="ReLUs",
    note="Only the first max pool is changed, and its padding takes no share of the gradient.",
)
