"""From image files to tensors of one size."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from transfer_lib.core.errors import InputError
from transfer_lib.core.pixels import Size, from_levels

SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff"})


def decode(path: Path, size: Size | None) -> Tensor:
    """The upright RGB image in 8 bits, scaled to cover `size` and cropped at the centre."""
    try:
        with Image.open(path) as stored:
            image = ImageOps.exif_transpose(stored)
        if image.mode.startswith("I;16"):
            # Pillow's own conversion clips at 255 instead of scaling.
            image = Image.fromarray(np.rint(np.asarray(image) / 257).astype(np.uint8))
        elif image.mode in ("I", "F"):
            raise ValueError("its 32-bit values have no known range; save it in 8 or 16 bits")
        image = image.convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"Cannot read the image {path}: {error}. Replace or remove it.") from error
    if size is not None and image.size != size[::-1]:
        image = ImageOps.fit(image, size[::-1], Image.Resampling.BICUBIC)
    return torch.from_numpy(np.array(image)).permute(2, 0, 1)


def file_reader(paths: Sequence[Path], size: Size | None) -> Callable[[Sequence[int]], Tensor]:
    # Absolute, so that a set still reads after the working directory changes.
    paths = [path.absolute() for path in paths]
    return lambda rows: from_levels(torch.stack([decode(paths[row], size) for row in rows]))
