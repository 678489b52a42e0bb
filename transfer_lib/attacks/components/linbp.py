"""Linear backpropagation: late ReLUs pass the whole gradient, and each branch is then rescaled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from transfer_lib.core.pixels import PER_IMAGE
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Edit, Forward, Schedule
from transfer_lib.engine.recipe import Method
from transfer_lib.models.anatomy import late_layers, skip_blocks
from transfer_lib.models.classifier import Classifier


@dataclass(frozen=True)
class LinearBackward(Edit):
    from_layer: str | None = None  # the first block, or without residual blocks the first ReLU

    def resolve(self, models: Sequence[Classifier], targeted: bool) -> dict[str, Any]:
        return {"from_layer": [late_layers(model, self.from_layer)[0] for model in models]}

    def _roles(self, model: Classifier) -> dict[str, str]:
        blocks, roles = skip_blocks(model), {}
        for name in late_layers(model, self.from_layer):
            if name not in blocks:
                roles[name] = "linear"
                continue
            end, inner = blocks[name][1][0], model.network.get_submodule(name)
            layers = dict(inner.named_modules(prefix=name))
            roles |= {key: "relu" for key, layer in layers.items() if isinstance(layer, nn.ReLU)}
            first = end if end.endswith(".layer") else f"{name}.conv1"
            roles |= {first: "whole"} if first == end else {first: "start", end: "end"}
        return roles

    def layers(self, model: Classifier) -> Sequence[str]:
        return list(self._roles(model))

    def wrapper(self, model: Classifier, batch: Batch) -> Callable[[str, Forward], Forward]:
        roles, open_branches = self._roles(model), list[_Branch]()

        def run(role: str, forward: Forward, inputs: Tensor) -> Any:
            if role == "linear":
                return _Relu.apply(inputs, _Branch(inputs, masked=False))
            if role == "relu":  # the one after the sum is outside the branch, and keeps its mask
                return _Relu.apply(inputs, open_branches[0]) if open_branches else forward(inputs)
            if role in ("start", "whole") and inputs.requires_grad:
                open_branches.append(_Branch(inputs))
                inputs = open_branches[0].leaf
            output = forward(inputs)
            if role in ("end", "whole") and open_branches:
                branch = open_branches.pop()
                return _Rescaled.apply(branch.source, branch.leaf, branch.switch, [output])
            return output

        return lambda name, forward: partial(run, roles[name], forward)


class _Branch:
    """A residual branch, cut out of the graph so that it can be differentiated twice."""

    def __init__(self, source: Tensor, masked: bool = True) -> None:
        self.source, self.leaf = source, source.detach().requires_grad_()
        self.switch = {"masked": masked}


class _Relu(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, branch: _Branch) -> Tensor:
        context.switch, output = branch.switch, inputs.relu()
        context.save_for_backward(output)
        return output

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        if context.switch["masked"]:
            gradient = torch.ops.aten.threshold_backward(gradient, context.saved_tensors[0], 0)
        return gradient, None


class _Rescaled(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, source: Tensor, leaf: Tensor, switch: Any, held: list[Tensor]
    ) -> Tensor:
        context.branch = leaf, switch, held[0]
        return held[0].clone()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        (leaf, switch, output), found = context.branch, []
        for masked in (True, False):
            switch["masked"] = masked
            found += torch.autograd.grad(output, leaf, gradient, retain_graph=True)
        usual, linear = (
            each.float().square().sum(PER_IMAGE, keepdim=True).sqrt() for each in found
        )
        return found[1] * (usual / linear.clamp_min(1e-30)).to(gradient.dtype), None, None, None


METHOD = Method(
    id="linbp",
    name="Linear backpropagation",
    parts=(LinearBackward(), Schedule(steps=300, least_step=1 / 8)),
    section="3.4",
    paper="Guo et al. 2020, arXiv 2012.03528",
    needs="ReLUs",
    note="The late branches' second backward pass is not counted in its cost. Without residual "
    "blocks, the last quarter of the ReLUs is linear, and nothing is rescaled.",
    erratum="The survey suggests that every ReLU is skipped, and omits the rescaling.",
)
