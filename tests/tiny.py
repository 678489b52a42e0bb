"""Small seeded models and images: the library's own specimens, and two more."""

from torch import nn

from transfer_lib.checking.specimens import (
    CLASSES,
    SIDE,
    agreement,
    answers,
    calibrated,
    colour_reader,
    images,
    resnet,
    seeded,
    vit,
)

__all__ = [
    "CLASSES", "SIDE", "agreement", "answers", "calibrated", "colour_reader", "images", "linear",
    "resnet", "seeded", "smooth", "vit",
]  # fmt: skip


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
