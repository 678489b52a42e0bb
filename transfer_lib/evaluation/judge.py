"""The costly part of scoring. A runner stands in for this, to store and spread the work."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import torch
from skimage.metrics import structural_similarity
from torch import Tensor

from transfer_lib.core.runtime import Device, choose_device, describe_device
from transfer_lib.data.imageset import ImageSet
from transfer_lib.models.classifier import Classifier
from transfer_lib.models.prediction import Predictor

_SSIM_WINDOW = 7
_ROWS_AT_ONCE = 256


class Logits(Protocol):
    """A row for each image: a tensor, or rows on disk."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: slice, /) -> Tensor: ...


class Judge:
    def __init__(self, device: Device = None) -> None:
        self.device = device

    def logits(self, model: Classifier, sets: Sequence[ImageSet]) -> list[Logits]:
        return list(map(Predictor(model, self.device), sets))

    def distortion(self, attacked: ImageSet, clean: ImageSet) -> Tensor:
        """`distortion` of every image."""
        pairs = zip(attacked.batches(16), clean.batches(16), strict=True)
        return torch.cat([distortion(after, before) for (_, after), (_, before) in pairs])

    def describe(self) -> str:
        """Where the logits were computed."""
        return describe_device(choose_device(self.device))


def distortion(attacked: Tensor, clean: Tensor) -> Tensor:
    """For each image: its L2 distance, its L-infinity distance, and SSIM."""
    rows = []
    for image, original in zip(attacked, clean, strict=True):
        delta = image.double() - original.double()
        ssim = float("nan")
        if min(image.shape[1:]) >= _SSIM_WINDOW:
            ssim = structural_similarity(
                image.numpy(), original.numpy(), data_range=1, channel_axis=0
            )
        rows.append((float(delta.norm()), float(delta.abs().max()), float(ssim)))
    return torch.tensor(rows, dtype=torch.float64)


def chunks(logits: Logits) -> Iterator[slice]:
    return (slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(logits), _ROWS_AT_ONCE))


def top_classes(logits: Logits) -> Tensor:
    return torch.cat([logits[rows].argmax(1) for rows in chunks(logits)])


def width_of(logits: Logits) -> int:
    return logits[:1].shape[1]
