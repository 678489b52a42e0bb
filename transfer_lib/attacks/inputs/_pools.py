"""Other photos that a method draws on: partners to mix in, or guides to imitate."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from transfer_lib.core.resampling import resize
from transfer_lib.data.imageset import ImageSet, as_image_set
from transfer_lib.engine.randomness import sent


def as_pool(photos: Any) -> ImageSet | None:
    return None if photos is None else as_image_set(photos)


def drawn_from(pool: ImageSet, rows: Sequence[int], like: Tensor) -> Tensor:
    """Some of the pool's photos, at the size and on the device of `like`."""
    height, width = like.shape[2:]
    return resize(sent(pool.load(rows), like.device), (height, width))
