"""Transferable perturbations: distort the features of every stage, with a smooth perturbation."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from transfer_lib.attacks.components._features import AtLayers
from transfer_lib.core.errors import require
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.objectives import cross_entropy
from transfer_lib.engine.parts import Schedule, Update, at_least, within_unit
from transfer_lib.engine.recipe import Method
from transfer_lib.engine.surrogate import Outputs


@dataclass(frozen=True)
class FeatureDistortion(AtLayers):
    goal = "untargeted"

    distortion_weight: float = 0.005
    power: float = 0.5

    def __post_init__(self) -> None:
        at_least(self, distortion_weight=0)
        within_unit(self, "power")

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return surrogates / 2

    def prepare(self, batch: Batch) -> None:
        batch.memory["clean features"] = {
            each: [
                feature.sign() * _magnitude(feature) ** self.power
                for feature in self.clean_features(each, batch)
            ]
            for each in batch.surrogates
        }

    def __call__(self, outputs: Outputs, batch: Batch) -> Tensor:
        pairs = zip(
            outputs.features, batch.memory["clean features"][outputs.surrogate], strict=True
        )
        distortion = sum(_CompressedDistance.apply(now, clean, self.power) for now, clean in pairs)
        return cross_entropy(outputs.logits, batch) + self.distortion_weight * distortion


def _magnitude(feature: Tensor) -> Tensor:
    return feature.abs().add_(1e-6)  # which keeps a root's slope finite at 0


class _CompressedDistance(torch.autograd.Function):
    """|T(feature) - clean|^2. Autograd's own version takes as long as a ResNet-50 does."""

    @staticmethod
    def forward(context: Any, feature: Tensor, clean: Tensor, power: float) -> Tensor:
        magnitude, sign = _magnitude(feature), feature.sign()
        compressed = (magnitude**power).mul_(sign)
        gap = compressed - clean
        context.slope, context.power = compressed.mul_(sign).div_(magnitude).mul_(gap), power
        return gap.square_().sum([*range(1, gap.ndim)]).float()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        slope = context.slope
        scale = (2 * context.power * gradient).view(-1, *[1] * (slope.ndim - 1))
        return slope * scale.to(slope.dtype), None, None


@dataclass(frozen=True)
class LowPassReward(Update):
    """Adds the gradient of the L1 norm of the perturbation under a sliding box filter."""

    order = -2

    smoothness_weight: float = 0.01
    box: int = 3

    def __post_init__(self) -> None:
        require(self.box > 0 and self.box % 2, f"box must be odd and positive, not {self.box}.")

    def __call__(self, direction: Tensor, batch: Batch) -> Tensor:
        blur = partial(F.avg_pool2d, kernel_size=self.box, stride=1, padding=self.box // 2)
        # A level's thousandth is rounding error, and has no sign.
        blurred = F.hardshrink(blur(batch.adversarial - batch.clean), 4e-6)
        return direction + self.smoothness_weight * blur(blurred.sign())


METHOD = Method(
    id="tap",
    name="Transferable adversarial perturbations",
    parts=(FeatureDistortion(), LowPassReward(), Schedule()),
    section="3.4",
    equation="41",
    paper="Zhou et al., ECCV 2018",
    needs="a feature layer",
    note="The weights are those of two third-party ports. The taps are the ends of the stages.",
    erratum="Eq 41 lacks a closing bracket after its first T.",
)
