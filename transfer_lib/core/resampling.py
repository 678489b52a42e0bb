"""Resizes, blurs and texture lookups whose backward pass is deterministic on a GPU."""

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


def sampled(textures: Tensor, u: Tensor, v: Tensor) -> Tensor:
    """Bilinear sampling by gathers: grid_sample's backward pass is not deterministic on a GPU."""
    channels, height, width = textures.shape[1:]
    x, y = (u * width - 0.5).clamp(0, width - 1), (v * height - 0.5).clamp(0, height - 1)

    def at(row: Tensor, column: Tensor) -> Tensor:
        return textures.flatten(2).gather(2, (row * width + column).long().expand(-1, channels, -1))

    upper, lower = (
        at(row, x.floor()).lerp(at(row, x.ceil()), x.frac()) for row in (y.floor(), y.ceil())
    )
    return upper.lerp(lower, y.frac())


def warped(images: Tensor, grid: Tensor) -> Tensor:
    """Read images at `grid`, (N, H, W, 2), whose x and y run from -1 to 1. Outside is black."""
    if images.device.type == "cpu":
        return F.grid_sample(images, grid, align_corners=False)
    return warped_by_gathers(images, grid)


def warped_by_gathers(images: Tensor, grid: Tensor) -> Tensor:
    u, v = (
        0.5 + grid[..., axis].flatten(1)[:, None] * side / (2 * side + 4)
        for axis, side in enumerate((images.shape[3], images.shape[2]))
    )
    return sampled(F.pad(images, (1, 1, 1, 1)), u, v).view(*images.shape[:2], *grid.shape[1:3])


def pixel_centres(images: Tensor) -> Tensor:
    """The grid, (H, W, 2), at which `warped` changes nothing."""
    y, x = ((2 * torch.arange(n, device=images.device) + 1) / n - 1 for n in images.shape[2:])
    return torch.stack(torch.meshgrid(x, y, indexing="xy"), -1)
