"""Training batches that depend on the seed and the step alone, so that a training can resume."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from transfer_lib.core.errors import require
from transfer_lib.core.pixels import Size, from_levels, to_levels
from transfer_lib.data.imageset import ImageSet

_CACHED_BYTES = 2**28


class Stream:
    """Shuffled, mirrored and cropped images. The next batch is decoded while this one trains."""

    def __init__(self, data: ImageSet, batch_size: int, crop: int | None, seed: int) -> None:
        sample = data.load([0])
        height, width = sample.shape[2:]
        require(
            (crop or 0) <= min(height, width),
            f"crop={crop} does not fit in photos of {height} by {width} pixels.",
        )
        self.whole: Size = (height, width)
        self.size: Size = (crop, crop) if crop else self.whole
        self._count, self._seed = len(data), seed
        self.steps_per_epoch = math.ceil(len(data) / batch_size)
        cached = lru_cache(_CACHED_BYTES // sample.numel())
        self._read = cached(lambda row: to_levels(data.load([row])[0]))

    def batches(self, first: int, last: int) -> Iterator[tuple[list[int], Tensor]]:
        """The rows and the images of each step from `first` up to `last`."""
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            ahead = ((rows, pool.map(self._read, rows)) for rows in self._rows(first, last))
            upcoming = next(ahead, None)
            for step in range(first, last):
                assert upcoming is not None
                (rows, images), upcoming = upcoming, next(ahead, None)
                rng = np.random.default_rng([self._seed, step, 1])
                yield rows, from_levels(torch.stack([self._cut(each, rng) for each in images]))

    def _rows(self, first: int, last: int) -> Iterator[list[int]]:
        for step in range(first, last):
            epoch, place = divmod(step, self.steps_per_epoch)
            if step == first or not place:
                order = np.random.default_rng([self._seed, epoch, 0]).permutation(self._count)
                batches = np.array_split(order, self.steps_per_epoch)
            yield batches[place].tolist()

    def _cut(self, image: Tensor, rng: np.random.Generator) -> Tensor:
        top, left = rng.integers(np.subtract(self.whole, self.size) + 1)
        image = image[:, top : top + self.size[0], left : left + self.size[1]]
        return image.flip(2) if rng.random() < 0.5 else image
