"""Networks from an image to a feature map: small ones to train, and pretrained ones to freeze."""

from typing import Any

import torch
from torch import Tensor, nn

from transfer_lib.core.resampling import resize
from transfer_lib.modalities.embedders import read_embedder

WIDTH = 48
DINO = "facebook/dinov2-small"


def _unit(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


def small_trunk(kind: str) -> nn.Sequential:
    """`WIDTH` channels at an eighth of the resolution."""
    from timm.models.resnet import BasicBlock

    if kind == "residual":
        stages = [
            _unit(3, 16, 3, 2),
            _unit(16, 32, 3, 2),
            _unit(32, WIDTH, 3, 2),
            BasicBlock(WIDTH, WIDTH),
        ]
    elif kind == "pooled":
        pooled = (nn.Sequential(_unit(*pair), nn.MaxPool2d(2)) for pair in ((12, 24), (24, WIDTH)))
        stages = [_unit(3, 12, 5, 2), *pooled, _unit(WIDTH, WIDTH)]
    else:
        raise ValueError(kind)
    trunk: Any = nn.Sequential(*stages)
    trunk.feature_info = [{"module": str(place)} for place in range(len(stages))]  # as in timm
    return trunk.to(memory_format=torch.channels_last)  # type: ignore[no-any-return]


class Pretrained(nn.Module):
    """DINOv2's last patch tokens, or a timm CNN's maps at an eighth and a sixteenth."""

    def __init__(self, source: str) -> None:
        import timm

        super().__init__()
        self.tokens = "/" in source
        if self.tokens:
            self.network, facts = read_embedder(source)
        else:
            self.network = timm.create_model(
                source, pretrained=True, features_only=True, out_indices=(2, 3)
            )
            facts = self.network.pretrained_cfg  # type: ignore[assignment]
        self.statistics = {key: facts[key] for key in ("mean", "std")}
        self.requires_grad_(False).eval()

    def forward(self, images: Tensor) -> Tensor:
        if self.tokens:
            patches: Tensor = self.network(images).last_hidden_state[:, 1:]
            return patches.mT.reshape(len(images), -1, images.shape[2] // 14, images.shape[3] // 14)
        fine, coarse = self.network(images)
        return torch.cat([fine, resize(coarse, fine.shape[2:])], 1)

    def of(self, images: Tensor, device: torch.device) -> Tensor:
        """The features of many images in [0, 1], as constants."""
        mean, std = (
            torch.tensor(each, device=device)[:, None, None] for each in self.statistics.values()
        )
        self.to(device)
        with torch.no_grad():
            return torch.cat([self((each.to(device) - mean) / std) for each in images.split(16)])
