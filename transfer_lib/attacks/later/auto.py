"""Our recipe: one fresh view for each step, a softened backward pass, and long steps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from transfer_lib.attacks.components.pna import QUERIES_AND_KEYS
from transfer_lib.attacks.components.sgm import damped
from transfer_lib.attacks.later._backward import with_derivative
from transfer_lib.attacks.later.cfm import FeatureMixup
from transfer_lib.attacks.optimisers.mi import Momentum
from transfer_lib.core.resampling import resample
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import (
    Edit,
    Forward,
    Schedule,
    View,
    at_least,
    rewritten,
    within_unit,
)
from transfer_lib.engine.recipe import Method
from transfer_lib.modalities.models import TaskModel
from transfer_lib.models.anatomy import skip_blocks
from transfer_lib.models.classifier import Classifier

# Each form of the ReLU, and whether it works in place.
_RELUS = dict.fromkeys([F.relu, torch.relu, Tensor.relu, torch.ops.aten.relu.default], False)
_RELUS |= dict.fromkeys([torch.relu_, Tensor.relu_, torch.ops.aten.relu_.default], True)


@dataclass(frozen=True)
class Reframing(View):
    """Zoom, shift and mirror. What enters the frame is the image's own reflection."""

    pictorial = True

    zoom_in: float = 0.2  # the log of the largest magnification
    zoom_out: float = 0.3
    shift: float = 0.1  # as a share of the side
    flip: float = 0.5

    def __post_init__(self) -> None:
        within_unit(self, "zoom_in", "zoom_out", "shift", "flip")

    def __call__(self, images: Tensor, copy: int, batch: Batch) -> Tensor:
        draws = batch.draws("reframing").each(lambda rng: rng.random(4).tolist())
        zoom, down, across, flip = draws.T[:, :, None, None, None]
        span = (zoom * (self.zoom_in + self.zoom_out) - self.zoom_in).exp()

        def axis(side: int, span: Tensor, offset: Tensor) -> Tensor:
            pixels = torch.arange(side, device=images.device)
            place = span * ((pixels[:, None] + 0.5) / side - 0.5) + self.shift * (2 * offset - 1)
            reflected = 1 - ((place + 0.5) % 2 - 1).abs()
            return (1 - ((reflected * side - 0.5).clamp(0, side - 1) - pixels).abs()).clamp_min_(0)

        rows = axis(images.shape[2], span, down)
        return resample(
            images, rows, axis(images.shape[3], span.where(flip >= self.flip, -span), across)
        )


@dataclass(frozen=True)
class SoftBackward(Edit):
    """Activations pass the gradient as a softplus would, and a ViT's branches are damped."""

    optional = True

    relu_width: float = 0.2  # of the softplus's bend; 0 is the ReLU's own derivative
    gelu_width: float = 0.5  # likewise, in a ViT
    attention_share: float = 0.3  # of the gradient through a ViT's queries and keys
    mlp_share: float = 0.7

    def __post_init__(self) -> None:
        at_least(self, relu_width=0, gelu_width=0)
        within_unit(self, "attention_share", "mlp_share")

    def _roles(self, model: Classifier) -> dict[str, str]:
        mlps = {name: ends[1] for name, (kind, ends) in skip_blocks(model).items() if kind == "vit"}
        roles, inside = dict.fromkeys(mlps.values(), "mlp"), tuple(f"{name}." for name in mlps)
        for name, layer in model.network.named_modules():
            if not name.startswith(inside):
                continue
            if "GELU" in type(layer).__name__ and self.gelu_width:
                roles[name] = "gelu"
            elif name.endswith(QUERIES_AND_KEYS):
                roles[name] = "projection"
            elif isinstance(layer, nn.MultiheadAttention):
                roles[name] = "attention"
        return roles | ({"": "network"} if self.relu_width else {})

    def layers(self, model: Classifier) -> Sequence[str]:
        return list(self._roles(model))

    def wrapper(self, model: Classifier, batch: Batch) -> Callable[[str, Forward], Forward]:
        roles, damp = self._roles(model), partial(damped, gamma=self.attention_share)

        def network(forward: Forward, *args: Any, **kwargs: Any) -> Any:
            with _SoftRelus(self.relu_width):
                return forward(*args, **kwargs)

        def attention(forward: Forward, q: Tensor, k: Tensor, *rest: Any, **named: Any) -> Any:
            return forward(damp(q.view_as(q)), damp(k.view_as(k)), *rest, **named)

        def wrap(name: str, forward: Forward) -> Forward:
            wrapped: dict[str, Forward] = {
                "network": partial(network, forward),
                "gelu": partial(_soft, forward, self.gelu_width),
                "attention": partial(attention, forward),
                "projection": rewritten(forward, damp),
                "mlp": rewritten(forward, partial(damped, gamma=self.mlp_share)),
            }
            return wrapped[roles[name]]

        return wrap


@dataclass(frozen=True)
class LongRunMixup(FeatureMixup):
    """cfm's mixing, whose noise only a long run has the steps to average out."""

    optional = True

    mix_from: int = 120  # steps

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return super().extra_passes(steps, copies, surrogates) * (steps >= self.mix_from)

    def _mixes(self, batch: Batch) -> bool:
        other_task = any(isinstance(each.model, TaskModel) for each in batch.surrogates)
        return batch.steps >= self.mix_from and not other_task

    def prepare(self, batch: Batch) -> None:
        if self._mixes(batch):
            super().prepare(batch)

    def wrapper(self, model: Classifier, batch: Batch) -> Callable[[str, Forward], Forward]:
        return super().wrapper(model, batch) if self._mixes(batch) else lambda _, forward: forward


class _SoftRelus(TorchFunctionMode):
    """Sees every ReLU that runs: as a layer, as a function, or in an exported graph."""

    def __init__(self, width: float) -> None:
        super().__init__()
        self._width = width

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        softens = func in _RELUS and args and torch.is_grad_enabled()
        # The ReLU after a residual sum stays exact, or the skips would fade block by block.
        if not softens or _is_sum_of_branches(args[0]):
            return func(*args, **kwargs)
        in_place = _RELUS[func] or kwargs.get("inplace", False)
        return _soft(torch.relu_ if in_place else torch.relu, self._width, args[0], in_place)


def _is_sum_of_branches(values: Tensor) -> bool:
    made = values.grad_fn
    if made is None or made.name() != "AddBackward0":
        return False
    return all(source is not None for source, _ in made.next_functions)  # a bias has no source


def _soft(activation: Forward, width: float, inputs: Tensor, in_place: bool = False) -> Tensor:
    derivative = partial(torch.ops.aten.softplus_backward, beta=1 / width, threshold=20)
    return with_derivative(activation, derivative, inputs, in_place)


METHOD = Method(
    id="auto",
    name="Our strongest recipe",
    parts=(Reframing(), SoftBackward(), LongRunMixup(), Momentum(), Schedule(steps=100, power=0.5)),
    section="ours",
    paper="After Xie et al. 2019 (views), Wang et al. 2023 (smooth derivatives), Wei et al. 2022 "
    "and Wu et al. 2020 (damping in a ViT), Byun et al. 2023 (mixing), "
    "and Dong et al. 2018 (momentum)",
    note="A step is eps over the square root of the number of steps. Features are mixed from "
    "`mix_from` steps on, in an image classifier's convolutions and linear layers.",
)
