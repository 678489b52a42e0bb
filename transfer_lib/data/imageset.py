"""A set of images that is read a batch at a time."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from transfer_lib.core.errors import InputError, require
from transfer_lib.core.pixels import check_images, digests
from transfer_lib.core.provenance import Provenance, provenance_of, remember, remember_content

Classes = Tensor | Sequence[int] | int


@dataclass(frozen=True, eq=False)
class ImageSet:
    """Images of one size with their ids and, where known, labels and target classes.

    Only `.images` loads them all. A slice, such as `data[:8]`, is again a lazy set.
    """

    ids: tuple[str, ...] = field(repr=False)
    read: Callable[[Sequence[int]], Tensor] = field(repr=False)
    labels: Tensor | None = None
    targets: Tensor | None = None
    classes: tuple[str, ...] | None = None
    provenance: Provenance | None = field(default=None, repr=False)
    folder: Path | None = field(default=None, repr=False)  # that it is read from
    ignored: tuple[str, ...] = field(default=(), repr=False)  # files there that are no images

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: slice) -> "ImageSet":
        require(isinstance(rows, slice), "Take a slice, such as data[3:4], or use data.images.")
        kept = range(len(self))[rows]
        require(kept, f"That slice holds none of the {len(self)} images.")
        return self.take(kept)

    def spread(self, count: int) -> "ImageSet":
        """Up to `count` images, evenly spaced, since class folders put each class together."""
        count = min(count, len(self))
        return self.take([row * len(self) // count for row in range(count)])

    def take(self, rows: Sequence[int]) -> "ImageSet":
        """The given rows, in that order."""
        part = ImageSet(
            tuple(self.ids[row] for row in rows),
            lambda wanted: self.load([rows[row] for row in wanted]),
            None if self.labels is None else self.labels[list(rows)],
            None if self.targets is None else self.targets[list(rows)],
            self.classes,
            folder=self.folder,
            ignored=self.ignored,
        )
        if self.provenance is None:
            return part
        return replace(part, provenance=narrowed(self.provenance, rows))

    @cached_property
    def images(self) -> Tensor:
        """Every image: (N, 3, H, W) in [0, 1]."""
        images = self.read(range(len(self)))
        if self.provenance is not None:
            attach(images, replace(self.provenance, columns=self.columns()))
        return images

    @cached_property
    def digests(self) -> tuple[bytes, ...]:
        """A hash of each image's pixels."""
        return tuple(each for _, images in self.batches(16) for each in digests(images))

    @cached_property
    def sha256(self) -> str:
        """A hash of the pixels, in order."""
        return hashlib.sha256(b"".join(self.digests)).hexdigest()

    def columns(self) -> dict[str, Any]:
        """All but the pixels."""
        return {name: getattr(self, name) for name in ("ids", "labels", "targets", "classes")}

    def describe(self) -> dict[str, object]:
        """What a result records of these images."""
        return {"sha256": self.sha256, "count": len(self), "size": list(self.load([0]).shape[2:])}

    def load(self, rows: Sequence[int]) -> Tensor:
        return self.images[list(rows)] if "images" in vars(self) else self.read(rows)

    def batches(self, size: int) -> Iterator[tuple[slice, Tensor]]:
        for start in range(0, len(self), size):
            rows = slice(start, start + size)
            yield rows, self.load(range(len(self))[rows])


def attach(images: Tensor, provenance: Provenance) -> None:
    remember(images, provenance)
    remember_content((each for part in images.split(16) for each in digests(part)), provenance)


def narrowed(provenance: Provenance, rows: Sequence[int]) -> Provenance:
    """The provenance of some rows of an attack's result. The whole's hashes no longer apply."""
    record = provenance.record
    target, stalled = record["target"], set(record.get("stalled", ()))
    changes = {
        "sha256": None,
        "data": None,
        "target": None if target is None else [target[row] for row in rows],
        "stalled": [new for new, old in enumerate(rows) if old in stalled],
    }
    if "queries" in record:
        changes["queries"] = [record["queries"][row] for row in rows]
    columns = provenance.columns
    if columns:
        columns = ImageSet(read=lambda _: torch.empty(0), **columns).take(rows).columns()
    return Provenance(record | changes, provenance.surrogates, columns)


def as_image_set(images: Tensor | ImageSet, labels: Classes | None = None) -> ImageSet:
    """A tensor or a set as a set, with `labels` in place of its own where they are given."""
    if not isinstance(images, ImageSet):
        pixels, provenance = check_images(images), provenance_of(images)
        numbered = {"ids": tuple(str(row) for row in range(len(pixels)))}
        images = ImageSet(
            read=lambda rows: pixels[list(rows)].float().cpu(),
            provenance=provenance,
            **(provenance.columns if provenance and provenance.columns else numbered),
        )
    if labels is None:
        return images
    require(
        len(images) == 1 or not isinstance(labels, int),
        f"There is one label for {len(images)} images. Give one each; to aim at a class, "
        "use target=.",
    )
    labelled = as_classes(labels, len(images), "labels")
    return replace(images, read=images.load, labels=labelled, classes=None)


def as_classes(values: Classes, count: int, name: str) -> Tensor:
    """One class number per image, from that or from a single number for all."""
    wanted = f"{name} must be whole class numbers, one per image"
    try:
        classes = torch.as_tensor(values).detach().cpu()
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{wanted}, not {values!r:.60}.") from error
    require(
        not classes.is_floating_point() and classes.dtype != torch.bool,
        f"{wanted}, not {classes.dtype}. For one-hot rows, use .argmax(1).",
    )
    if classes.ndim == 0:
        classes = classes.expand(count)
    require(classes.shape == (count,), f"{wanted}: {count}, not shape {tuple(classes.shape)}.")
    require(classes.min() >= 0, f"{name} cannot be negative: found {int(classes.min())}.")
    return classes.long().clone()
