"""Other photos that a method draws on: partners to mix in, or guides to imitate."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor

from transfer_lib.core.errors import require
from transfer_lib.core.resampling import resize
from transfer_lib.data.imageset import ImageSet, as_image_set
from transfer_lib.data.quick import quick_photos
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.randomness import sent


def as_pool(photos: Any) -> ImageSet | None:
    return None if photos is None else as_image_set(photos)


def drawn_from(pool: ImageSet, rows: Sequence[int], like: Tensor) -> Tensor:
    """Some of the pool's photos, at the size and on the device of `like`."""
    height, width = like.shape[2:]
    return resize(sent(pool.load(rows), like.device), (height, width))


def strangers(pool: ImageSet | None, batch: Batch, purpose: str) -> Tensor:
    """For each image, a photo of another class. The default pool is the quick photos."""
    pool = _default_pool() if pool is None else pool
    shares, rows = batch.draws(purpose).on_host(lambda rng: rng.random()), []
    for label, share in zip(batch.host_labels, shares, strict=True):
        others = torch.arange(len(pool))
        if pool.labels is not None:
            others = others[pool.labels != label]
            require(len(others), f"The pool holds only class {label}. Add other photos.")
        rows.append(int(others[int(share * len(others))]))
    return drawn_from(pool, rows, batch.clean)


@cache
def _default_pool() -> ImageSet:
    photos = quick_photos()
    return as_image_set(photos.images, photos.labels)
