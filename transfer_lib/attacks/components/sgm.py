"""Skip gradients: damp the gradient through each residual branch, and leave the skip alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from torch import Tensor

from transfer_lib.core.errors import require, unknown
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Edit, Rewrite, Schedule, within_unit
from transfer_lib.engine.recipe import Method
from transfer_lib.models.anatomy import layer_names, skip_blocks
from transfer_lib.models.classifier import Classifier


@dataclass(frozen=True)
class SkipGradient(Edit):
    gamma: float | None = None  # 0.2 for a ResNet, else 0.5
    branches: str | None = None  # the layers that end a branch, such as "blocks.*.mlp"

    def __post_init__(self) -> None:
        if self.gamma is not None:
            within_unit(self, "gamma")

    def resolve(self, models: Sequence[Classifier], targeted: bool) -> dict[str, Any]:
        return {
            "gamma": [self._gamma(model) for model in models],
            "branches": [self.layers(model) for model in models],
        }

    def layers(self, model: Classifier) -> Sequence[str]:
        if self.branches is not None:
            pattern, names = str(self.branches), layer_names(model)
            # Comparing depths keeps * from reaching into a branch's own layers.
            found = [
                n for n in names if fnmatchcase(n, pattern) and n.count(".") == pattern.count(".")
            ]
            if not found:
                raise unknown(f"layer of {model.name}:", pattern, names)
            return found
        found = [
            branch
            for name, (family, branches) in skip_blocks(model).items()
            for branch in branches
            # As in the authors' code, the block that opens a ResNet stage is left alone.
            if not (family == "resnet" and name.endswith(".0"))
        ]
        require(
            found,
            f"This method needs skip connections, and recognises none in {model.name}. Use a "
            "ResNet, DenseNet or ViT; for sgm, branches='blocks.*.conv' can name the branches.",
        )
        return found

    def rewrite(self, model: Classifier, batch: Batch) -> Rewrite:
        return partial(damped, gamma=self._gamma(model))

    def _gamma(self, model: Classifier) -> float:
        if self.gamma is not None:
            return self.gamma
        return 0.2 if any(family == "resnet" for family, _ in skip_blocks(model).values()) else 0.5


def damped(output: Tensor, gamma: float | Tensor) -> Tensor:
    # A hook on the tensor stays with this value, even if the skip is then added in place.
    if output.requires_grad:
        output.register_hook(lambda gradient: gamma * gradient)
    return output


METHOD = Method(
    id="sgm",
    name="Skip gradient",
    parts=(SkipGradient(), Schedule(least_step=1 / 8)),
    section="3.4",
    paper="Wu et al. 2020, arXiv 2002.05990",
    needs="skip connections",
    note="The paper covers ResNets and DenseNets. On a ViT, damping the attention and MLP "
    "branches by 0.5 is our choice.",
)
