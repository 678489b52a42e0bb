"""Small seeded models and images. Nothing here is downloaded."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import timm
import torch
import torch.nn.functional as F
from timm.models.resnet import BasicBlock, ResNet
from torch import Tensor, nn

from transfer_lib.core.pixels import Size

CLASSES = 10
SIDE = 32


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def images(count: int = 4, size: Size = (SIDE, SIDE), seed: int = 0) -> Tensor:
    """Blotchy 8-bit images, some of whose values are 0 or 1."""
    with seeded(seed):
        blotches = F.interpolate(torch.rand(count, 3, 4, 4) * 1.2 - 0.1, size, mode="bilinear")
        return ((blotches + 0.05 * torch.randn_like(blotches)).clamp(0, 1) * 255).round() / 255


def calibrated(network: nn.Module, side: int = SIDE) -> nn.Module:
    """Give the batch norms real statistics, so that different images get different answers."""
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = None
            nn.init.uniform_(module.weight, 0.5, 1.5)
            nn.init.uniform_(module.bias, -0.2, 0.4)
    with torch.no_grad():
        network.train()(images(16, (side, side), seed=99))
    return network.eval()


def resnet(seed: int = 0, classes: int = CLASSES, blocks: int = 2) -> nn.Module:
    return copy.deepcopy(_resnet(seed, classes, blocks))


@cache
def _resnet(seed: int, classes: int, blocks: int) -> nn.Module:
    with seeded(seed):
        # With timm's default, every residual branch of a new ResNet is dead.
        network = ResNet(
            BasicBlock, [blocks] * 4, classes, channels=(8, 8, 16, 16), zero_init_last=False
        )
        return calibrated(network)


def vit(seed: int = 0, classes: int = CLASSES) -> nn.Module:
    with seeded(seed):
        network: nn.Module = timm.create_model(
            "vit_tiny_patch16_224", img_size=SIDE, patch_size=8, embed_dim=16, depth=3,
            num_heads=2, num_classes=classes, dynamic_img_size=True, dynamic_img_pad=True,
        )  # fmt: skip
        for module in network.modules():
            if isinstance(module, nn.Linear):
                nn.init.normal_(module.weight, std=0.25)
        return network.eval()


def unusual(kind: type[nn.Module]) -> nn.Module:
    with seeded(0):
        return kind(CLASSES).eval()


def colour_reader() -> nn.Module:
    """It sees only the mean colour, wherever in the frame that is."""
    with seeded(0):
        return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(3, CLASSES)).eval()


def answers(model: nn.Module, pixels: Tensor) -> Tensor:
    with torch.no_grad():
        classes: Tensor = model(pixels).argmax(1)
    return classes


def agreement(one: Tensor, other: Tensor) -> float:
    """The share of values that are the same 8-bit level."""
    return float(((one * 255).round() == (other * 255).round()).float().mean())
