"""Giving a tuned copy other weights of the same architecture, without tuning it again."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.fusion import fuse_conv_bn_weights

from transfer_lib.models.convolution import PackedConv2d
from transfer_lib.models.tuning import Tuned


@torch.no_grad()
def load_weights(tuned: Tuned, state: Mapping[str, Tensor]) -> None:
    """`state` is a state dict of the original network. The copy must have been tuned `alone`."""
    network, state = tuned.model.network, dict(state)
    for conv, name in tuned.folded:
        norm: Any = network.get_submodule(name)
        state[f"{conv}.weight"], state[f"{conv}.bias"] = fuse_conv_bn_weights(
            state[f"{conv}.weight"], state.get(f"{conv}.bias"), state[f"{name}.running_mean"],
            state[f"{name}.running_var"], norm.eps, state.get(f"{name}.weight"),
            state.get(f"{name}.bias"),
        )  # fmt: skip
    for key, value in network.state_dict().items():
        value.copy_(state[key])
    for layer in network.modules():
        if isinstance(layer, PackedConv2d):
            layer.repack()
