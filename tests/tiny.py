"""Small seeded models and images. Nothing here is downloaded."""

import copy
from contextlib import contextmanager
from functools import cache

import timm
import torch
import torch.nn.functional as F
from timm.models.resnet import BasicBlock, ResNet
from torch import nn

CLASSES = 10
SIDE = 32


@contextmanager
def seeded(seed):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield


def images(count=4, size=(SIDE, SIDE), seed=0):
    """Blotchy 8-bit images, some of whose values are 0 or 1."""
    with seeded(seed):
        blotches = F.interpolate(torch.rand(count, 3, 4, 4) * 1.2 - 0.1, size, mode="bilinear")
        return ((blotches + 0.05 * torch.randn_like(blotches)).clamp(0, 1) * 255).round() / 255


def calibrated(network, side=SIDE):
    """Give the batch norms real statistics, so that different images get different answers."""
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = None
            nn.init.uniform_(module.weight, 0.5, 1.5)
            nn.init.uniform_(module.bias, -0.2, 0.4)
    with torch.no_grad():
        network.train()(images(16, (side, side), seed=99))
    return network.eval()


def resnet(seed=0, classes=CLASSES):
    return copy.deepcopy(_resnet(seed, classes))


@cache
def _resnet(seed, classes):
    with seeded(seed):
        # With timm's default, every residual branch of a new ResNet is dead.
        network = ResNet(
            BasicBlock, (2, 2, 2, 2), classes, channels=(8, 8, 16, 16), zero_init_last=False
        )
        return calibrated(network)


def vit(seed=0, classes=CLASSES):
    with seeded(seed):
        network = timm.create_model(
            "vit_tiny_patch16_224", img_size=SIDE, patch_size=8, embed_dim=16, depth=3,
            num_heads=2, num_classes=classes, dynamic_img_size=True, dynamic_img_pad=True,
        )  # fmt: skip
        for module in network.modules():
            if isinstance(module, nn.Linear):
                nn.init.normal_(module.weight, std=0.25)
        return network.eval()


def smooth(seed=0, classes=CLASSES):
    """No ReLU and no skips, so that a gradient written out by hand agrees to rounding."""
    with seeded(seed):
        network = nn.Sequential(
            nn.Conv2d(3, 8, 3, padding=1), nn.Tanh(), nn.Conv2d(8, 8, 3, 2, 1), nn.Tanh(),
            nn.AdaptiveAvgPool2d(4), nn.Flatten(), nn.Linear(128, classes),
        )  # fmt: skip
        for layer in (network[0], network[2], network[6]):
            layer.weight.data *= 4
        return network.eval()


def linear(seed=0, classes=CLASSES):
    with seeded(seed):
        return nn.Sequential(nn.Flatten(), nn.Linear(3 * SIDE * SIDE, classes)).eval()


def colour_reader():
    """It sees only the mean colour, wherever in the frame that is."""
    with seeded(0):
        return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(3, CLASSES)).eval()


def answers(model, pixels):
    with torch.no_grad():
        return model(pixels).argmax(1)


def agreement(one, other):
    """The share of values that are the same 8-bit level."""
    return float(((one * 255).round() == (other * 255).round()).float().mean())
