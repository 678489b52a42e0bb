"""Token gradient regularisation: scale a ViT's inner gradients, and drop their extreme tokens."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from transfer_lib.attacks.optimisers.mi import Momentum
from transfer_lib.core.errors import require
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Edit, Forward, Schedule, within_unit
from transfer_lib.engine.recipe import Method
from transfer_lib.models.anatomy import layer_names, vit_blocks
from transfer_lib.models.classifier import Classifier

ATTENTION, _QKV, _MLP = "attn.attn_drop", "attn.qkv", "mlp"

# From a layer's kind, how many blocks follow its own, and its gradient: the gradient to pass on.
Regulariser = Callable[[str, int, Tensor], Tensor]


@dataclass(frozen=True)
class TokenGradients(Edit):
    sole_role = "the gradients of a ViT's tokens"

    attention_scale: float = 0.25
    qkv_scale: float = 0.75
    mlp_scale: float = 0.5
    extremes: float = 0.0  # the factor for each channel's largest and smallest token

    def __post_init__(self) -> None:
        within_unit(self, "attention_scale", "qkv_scale", "mlp_scale", "extremes")

    def _roles(self, model: Classifier) -> dict[str, tuple[str, int]]:
        roles = {
            f"{block}.{kind}": (kind, later)
            for later, block in enumerate(reversed(vit_blocks(model)))
            for kind in ("attn", ATTENTION, _QKV, _MLP)
        }
        require(
            roles.keys() <= set(layer_names(model)),
            f"This method needs a ViT from timm, whose attention it can open, unlike {model.name}.",
        )
        return roles

    def layers(self, model: Classifier) -> Sequence[str]:
        return list(self._roles(model))

    def scale(self, kind: str) -> float:
        return {ATTENTION: self.attention_scale, _QKV: self.qkv_scale, _MLP: self.mlp_scale}[kind]

    def regulariser(self) -> Regulariser:
        return lambda kind, _, gradient: with_extremes(self.scale(kind) * gradient, self.extremes)

    def wrapper(self, model: Classifier, batch: Batch) -> Callable[[str, Forward], Forward]:
        roles, regularise = self._roles(model), self.regulariser()

        def unfused(attention: Any, forward: Forward, *args: Any, **kwargs: Any) -> Any:
            before, attention.fused_attn = attention.fused_attn, False
            try:
                return forward(*args, **kwargs)
            finally:
                attention.fused_attn = before

        def hooked(name: str, forward: Forward, inputs: Tensor) -> Tensor:
            output: Tensor = forward(inputs)
            edit = partial(regularise, *roles[name])
            if output.grad_fn is not None and roles[name][0] == ATTENTION:
                # The authors' hook meets the gradient once it has passed back through the softmax.
                output.grad_fn.register_hook(lambda scores, _: (edit(scores[0]),))
            elif output.requires_grad:
                output.register_hook(edit)
            return output

        return lambda name, forward: (
            partial(unfused, model.network.get_submodule(name), forward)
            if roles[name][0] == "attn"
            else partial(hooked, name, forward)
        )


def with_extremes(gradient: Tensor, factor: float | Tensor) -> Tensor:
    """Scale each channel's extreme tokens; in attention, the row and column of each extreme."""

    def factors(values: Tensor, extreme: Tensor) -> Tensor:
        return torch.where(values == extreme, factor, 1).to(gradient.dtype)

    if gradient.ndim == 3:
        ends = (gradient == gradient.amax(1, True)) | (gradient == gradient.amin(1, True))
        return torch.where(ends, factor * gradient, gradient).to(gradient.dtype)
    lines = []
    for along, across in ((3, 2), (2, 3)):
        most, least = gradient.amax(along, True), gradient.amin(along, True)
        lines += [factors(most, most.amax(across, True)) * factors(least, least.amin(across, True))]
    return (gradient * lines[0]).mul_(lines[1])


METHOD = Method(
    id="tgr",
    name="Token gradient regularisation",
    parts=(TokenGradients(), Momentum(), Schedule()),
    section="later",
    paper="Zhang et al. 2023, arXiv 2303.15754",
    paper_settings={"mlp_scale": 0.25},
    needs="a ViT",
    note="Each image has its own extreme tokens; TransferAttack takes the first image's.",
)
