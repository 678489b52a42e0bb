"""Twenty labelled ImageNet photos that need no download: they ship in foolbox's wheel."""

from importlib.metadata import distribution
from pathlib import Path

import torch

from transfer_lib.core.pixels import Size, as_size
from transfer_lib.data.decoding import file_reader
from transfer_lib.data.imageset import ImageSet


def quick_photos(size: int | Size = 224) -> ImageSet:
    """The photos of the `quick` profile."""
    folder = Path(str(distribution("foolbox").locate_file("foolbox/data")))
    paths = sorted(folder.glob("imagenet_*.jpg"))
    labels = torch.tensor([int(path.stem.rpartition("_")[2]) for path in paths])
    return ImageSet(tuple(path.name for path in paths), file_reader(paths, as_size(size)), labels)
