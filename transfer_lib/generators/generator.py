"""A generator: a network, what it is told beside the image, and how its output is bounded."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from transfer_lib.core.pixels import Size
from transfer_lib.generators.networks import tiled
from transfer_lib.generators.outputs import OUTPUTS, smoothed, standardised
from transfer_lib.models.tuning import mixed_precision

NO_AIM = -1


@dataclass(frozen=True)
class Blueprint:
    """What a network's shape depends on, beside the training's settings."""

    classes: int  # of the surrogate
    size: Size  # of the training images, or their crops
    targets: int  # how many this generator can aim at


@dataclass(frozen=True)
class Cue:
    labels: Tensor
    target: Tensor | None  # a class for each image
    aim: Tensor  # its place among the generator's own targets, or NO_AIM
    noise: Callable[[int], Tensor]  # that many Gaussian numbers for each image
    radius: float  # per pixel
    output: str  # a key of OUTPUTS
    spread: float | None
    smooth: bool
    dtype: torch.dtype

    def of(self, rows: Tensor) -> "Cue":
        return replace(
            self,
            labels=self.labels[rows],
            target=None if self.target is None else self.target[rows],
            aim=self.aim[rows],
            noise=lambda count: self.noise(count)[rows],
        )

    def with_noise(self, noise: Tensor) -> "Cue":
        return replace(self, noise=lambda _: noise)

    def one_hot(self, targets: int) -> Tensor:
        """All zero where there is no aim."""
        return (self.aim[:, None] == torch.arange(targets, device=self.aim.device)).float()


class Generator(nn.Module):
    def __init__(self, backbone: nn.Module) -> None:
        super().__init__()
        self.backbone = backbone

    def raw(self, images: Tensor, cue: Cue) -> Tensor:
        """Three channels of any values. Override this to use the cue."""
        output: Tensor = self.backbone(images)
        return output

    def unbounded(self, images: Tensor, cue: Cue) -> Tensor:
        with mixed_precision(images.device, cue.dtype):
            raw = self.raw(images, cue).float()
        output = (standardised(raw, cue.spread) if cue.spread else raw).tanh()
        return smoothed(output) if cue.smooth else output

    def forward(self, images: Tensor, cue: Cue) -> Tensor:
        """The perturbation."""
        return OUTPUTS[cue.output](self.unbounded(images, cue), images, cue.radius)


class Universal(Generator):
    """It looks at one fixed field of noise, never at the image. A larger image gets tiles."""

    field: Tensor

    def __init__(self, backbone: nn.Module, size: Size) -> None:
        super().__init__(backbone)
        self.register_buffer("field", torch.rand(1, 3, *size))

    def raw(self, images: Tensor, cue: Cue) -> Tensor:
        return tiled(self.backbone(self.field), images)


class Coded(Generator):
    """`encode` turns the one-hot target into a code, which joins each encoder layer's input."""

    def __init__(self, backbone: nn.Module, encode: nn.Linear) -> None:
        super().__init__(backbone)
        self.encode = encode

    def raw(self, images: Tensor, cue: Cue) -> Tensor:
        output: Tensor = self.backbone(images, self.encode(cue.one_hot(self.encode.in_features)))
        return output


def perturbed(images: Tensor, change: Tensor, radius: float) -> Tensor:
    """The L-infinity projection, in a form that gradients pass through."""
    return (images + change.clamp(-radius, radius)).clamp(0, 1)
