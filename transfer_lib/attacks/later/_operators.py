"""Random changes to one image, (1, 3, H, W), from which several methods build their views."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from scipy import fft
from torch import Tensor

from transfer_lib.core.resampling import pixel_centres, resample, resize, warped
from transfer_lib.engine.randomness import Draws

Operator = Callable[[Tensor, Generator], Tensor]


def one_by_one(operator: Operator, images: Tensor, draws: Draws) -> Tensor:
    pairs = zip(images.split(1), draws.on_host(lambda rng: rng), strict=True)
    return torch.cat([operator(image, rng) for image, rng in pairs])


def chained(operators: Sequence[Operator], image: Tensor, rng: Generator) -> Tensor:
    for operator in operators:
        image = operator(image, rng)
    return image


def noise_for(image: Tensor, rng: Generator) -> Draws:
    """A stream on the image's device, seeded from the host's."""
    return Draws(int(rng.integers(2**63)), "", [b""], image.device)


def uniform_like(image: Tensor, rng: Generator) -> Tensor:
    return noise_for(image, rng).uniform_like(image)


def unchanged(image: Tensor, rng: Generator) -> Tensor:
    return image


def flipped(axes: tuple[int, ...], image: Tensor, rng: Generator) -> Tensor:
    return image.flip(axes)


def rolled(axis: int, image: Tensor, rng: Generator) -> Tensor:
    return image.roll(int(rng.integers(image.shape[axis])), axis)


def dimmed(factor: float, image: Tensor, rng: Generator) -> Tensor:
    return factor * image


def rotated(degrees: float, image: Tensor, rng: Generator) -> Tensor:
    """Anticlockwise about the centre, with black corners."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    (x, y), aspect = pixel_centres(image).unbind(-1), image.shape[2] / image.shape[3]
    grid = torch.stack([cos * x - sin * aspect * y, sin / aspect * x + cos * y], -1)
    return warped(image, grid[None])


def shrunk(canvas: float, image: Tensor, rng: Generator) -> Tensor:
    """To a random share, from 1 / canvas to 1, of its size, at a random place on black."""
    share, (height, width) = rng.uniform(1 / canvas, 1), image.shape[2:]
    rows, columns = max(round(share * height), 1), max(round(share * width), 1)
    top, left = int(rng.integers(height - rows + 1)), int(rng.integers(width - columns + 1))
    margins = (left, width - columns - left, top, height - rows - top)
    return F.pad(resize(image, (rows, columns)), margins)


def shuffled(blocks: int, degrees: float, least: float, image: Tensor, rng: Generator) -> Tensor:
    """Cut into strips and those into blocks, and shuffle both. Each strip is rotated first.

    A piece's length is in proportion to a draw from `least` to 1.
    """

    def pieces(whole: Tensor, axis: int) -> list[Tensor]:
        ends = rng.uniform(least, 1, blocks).cumsum()
        lengths = np.diff((ends / ends[-1] * whole.shape[axis]).round(), prepend=0).astype(int)
        cut = whole.split(lengths[lengths > 0].tolist(), axis)
        return [cut[each] for each in rng.permutation(len(cut))]

    across, along = rng.permutation([2, 3]).tolist()
    strips = pieces(image, across)
    if degrees:
        strips = [rotated(rng.uniform(-degrees, degrees), strip, rng) for strip in strips]
    return torch.cat([torch.cat(pieces(strip, along), along) for strip in strips], across)


def with_spectrum_scaled(images: Tensor, factors: Tensor) -> Tensor:
    """Multiply each coefficient of the discrete cosine transform by its factor."""
    rows, columns = (_cosines(side, images.device) for side in images.shape[2:])
    return resample(factors * resample(images, rows, columns), rows.T, columns.T)


@lru_cache(maxsize=8)
def _cosines(side: int, device: torch.device) -> Tensor:
    return torch.tensor(fft.dct(np.eye(side, dtype=np.float32), norm="ortho", axis=0)).to(device)
