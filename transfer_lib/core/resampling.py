"""Resizes and blurs as matrix products, whose backward pass is deterministic on a GPU."""

from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor

from transfer_lib.core.pixels import Size


def resample(images: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """Apply one linear map down the columns of pixels and another along their rows.

    Each map is (new, old), or (N, 1, new, old) to give every image its own.
    """
    return rows @ (images @ columns.mT)


@lru_cache(maxsize=64)
def resize_matrix(old: int, new: int, mode: str, device: torch.device) -> Tensor:
    """The (new, old) map of an antialiased resize, or with "area" of an average pool."""
    # A matrix first made under inference mode could never be used in a backward pass.
    with torch.inference_mode(False):
        identity = torch.eye(old, dtype=torch.float32, device="cpu")[None, None]
        smooth = mode in ("bilinear", "bicubic")
        return F.interpolate(identity, (new, old), mode=mode, antialias=smooth)[0, 0].to(device)


def resize(images: Tensor, size: Size, mode: str = "bilinear") -> Tensor:
    height, width = images.shape[-2:]
    if (height, width) == size:
        return images
    rows = resize_matrix(height, size[0], mode, images.device)
    columns = resize_matrix(width, size[1], mode, images.device)
    return resample(images, rows.to(images.dtype), columns.to(images.dtype))
