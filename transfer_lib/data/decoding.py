"""From image files to tensors of one size."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from transfer_lib.core.errors import InputError, require, some
from transfer_lib.core.pixels import Size, from_levels

SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff"})
MOST_PIXELS = 80_000_000
MOST_BYTES = 500_000_000
# By content, whatever the suffix. Pillow would hand some other formats to outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF")
_UNREADABLE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)


def decode(path: Path, size: Size | None) -> Tensor:
    """The upright RGB image in 8 bits, scaled to cover `size` and cropped at the centre."""
    try:
        with _opened(path) as stored:
            if stored.format != "MPO" and getattr(stored, "is_animated", False):
                warnings.warn(f"{path} has several frames. Only the first is read.", stacklevel=1)
            image = ImageOps.exif_transpose(stored)
        if image.mode.startswith("I;16"):
            # Pillow's own conversion clips at 255 instead of scaling.
            image = Image.fromarray(np.rint(np.asarray(image) / 257).astype(np.uint8))
        elif image.mode in ("I", "F"):
            raise ValueError("its 32-bit values have no known range; save it in 8 or 16 bits")
        image = image.convert("RGB")
    except _UNREADABLE as error:
        raise InputError(f"Cannot read the image {path}: {error}. Replace or remove it.") from error
    if size is not None and image.size != size[::-1]:
        image = ImageOps.fit(image, size[::-1], Image.Resampling.BICUBIC)
    return torch.from_numpy(np.array(image)).permute(2, 0, 1)


def check_headers(paths: Sequence[Path]) -> None:
    faults = []
    for path in paths:
        try:
            _opened(path).close()
        except _UNREADABLE as error:
            faults.append(f"{path} ({error})")
    require(not faults, f"Cannot read {some(faults, 20)}. Replace or remove each.")


def _opened(path: Path) -> Image.Image:
    """The file with only its header read, if it is within the limits."""
    if not path.is_file():
        raise ValueError("it is missing, or no regular file")
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"it is over the limit of {MOST_BYTES // 10**6} MB")
    image = Image.open(path, formats=_FORMATS)
    if image.width * image.height > MOST_PIXELS:
        image.close()
        raise ValueError(
            f"at {image.width} x {image.height} it is over the limit of {MOST_PIXELS:,} pixels"
        )
    return image


def file_reader(paths: Sequence[Path], size: Size | None) -> Callable[[Sequence[int]], Tensor]:
    # Absolute, so that a set still reads after the working directory changes.
    paths = [path.absolute() for path in paths]

    def read(rows: Sequence[int]) -> Tensor:
        images = [decode(paths[row], size) for row in rows]
        for row, image in zip(rows, images, strict=True):
            require(image.shape == images[0].shape, f"{paths[row]} differs in size from the rest.")
        return from_levels(torch.stack(images))

    return read


def shared_size(paths: Sequence[Path]) -> Size | None:
    """The size that every file has, if they have one. Only their headers are read."""
    sizes = set()
    for path in paths:
        with suppress(*_UNREADABLE), _opened(path) as image:
            sizes.add((image.height, image.width))
        if len(sizes) > 1:
            return None
    return next(iter(sizes), None)
