"""Pay no attention: treat every attention matrix as a constant in the backward pass."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from transfer_lib.core.errors import require
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Edit, Forward, Schedule, rewritten
from transfer_lib.engine.recipe import Method
from transfer_lib.models.classifier import Classifier

# What to detach, by the end of a layer's name: timm's and transformers' queries and keys.
QUERIES_AND_KEYS = (".q_norm", ".k_norm", ".q_proj", ".k_proj", ".query", ".key")


@dataclass(frozen=True)
class ConstantAttention(Edit):
    def resolve(self, models: Sequence[Classifier], targeted: bool) -> dict[str, Any]:
        return {"attention": [self.layers(model) for model in models]}

    def layers(self, model: Classifier) -> Sequence[str]:
        layers = dict(model.network.named_modules())
        found = (
            [name for name, layer in layers.items() if isinstance(layer, nn.MultiheadAttention)]
            or [name for name in layers if name.endswith(QUERIES_AND_KEYS)]
            or [
                name
                for name, layer in layers.items()
                if name.endswith(".qkv") and isinstance(layer, nn.Linear)
            ]
        )
        require(
            found, f"pna needs a ViT, and finds no attention in {model.name}. Try a DeiT or ViT."
        )
        return found

    def wrapper(self, model: Classifier, batch: Batch) -> Callable[[str, Forward], Forward]:
        # Detaching the queries and keys works with fused attention, which has no matrix to hook.
        def wrap(name: str, forward: Forward) -> Forward:
            if isinstance(model.network.get_submodule(name), nn.MultiheadAttention):
                return lambda q, k, *rest, **named: forward(q.detach(), k.detach(), *rest, **named)
            return rewritten(forward, _values_only if name.endswith(".qkv") else Tensor.detach)

        return wrap


def _values_only(projections: Tensor) -> Tensor:
    queries, keys, values = projections.chunk(3, -1)
    return torch.cat([queries.detach(), keys.detach(), values], -1)


METHOD = Method(
    id="pna",
    name="Pay no attention",
    parts=(ConstantAttention(), Schedule()),
    section="3.4",
    paper="Wei et al. 2022, arXiv 2109.04176",
    needs="a ViT",
    erratum="The survey cites Wei et al. 2018, another author's attack on object detectors.",
)
