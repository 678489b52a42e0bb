"""The photos that a plan names."""

from pathlib import Path
from typing import Any

from transfer_lib.core.errors import require
from transfer_lib.data import samples
from transfer_lib.data.folder import load_images
from transfer_lib.data.imageset import ImageSet
from transfer_lib.data.nips17 import nips17
from transfer_lib.data.quick import quick_photos

_CROPPED: dict[str, tuple[str, ...]] = {"samples": samples.OBJECTS, "textures": samples.NO_OBJECTS}
_CROPPED["assorted"] = (*samples.OBJECTS, *samples.NO_OBJECTS, "coins.png")


def planned_photos(data: dict[str, Any], root: Path, key: str) -> ImageSet:
    """`key` is where params.yaml describes them."""
    source, size, first = data["source"], data["size"], data.get("skip", 0)
    last = first + data["count"] if "count" in data else None
    if source == "quick":
        photos = quick_photos(size)
    elif source in _CROPPED:
        photos = samples.sample_crops(last or 64, size, _CROPPED[source])
    elif source == "nips17":
        photos = nips17(last or 1000, size=size)
    else:
        photos = load_images(root / Path(source).expanduser(), size=size)
    require(
        (last or 0) <= len(photos), f"{key} asks for {last} photos; {source} has {len(photos)}."
    )
    return photos[first:last]
