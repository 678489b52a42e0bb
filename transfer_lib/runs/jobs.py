"""One attack on one set of images: its shards, and the whole that they make."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor

from transfer_lib.core.pixels import from_levels, to_levels
from transfer_lib.core.provenance import Provenance, joined
from transfer_lib.data.imageset import ImageSet
from transfer_lib.data.storage import save_images
from transfer_lib.engine.recipe import Recipe
from transfer_lib.engine.request import Request
from transfer_lib.models.classifier import Classifier
from transfer_lib.runs.tasks import Memory, Piece, Pieces, Shard, StoredRows


@dataclass(frozen=True, eq=False)
class Job:
    recipe: Recipe
    request: Request
    models: Sequence[Classifier]
    data: ImageSet
    target: Tensor | None = None


def attack_shard(
    _: Memory, shard: Shard, target: Tensor | None, how: tuple[Recipe, Request], *models: Classifier
) -> Piece:
    (recipe, request), levels = how, torch.empty_like(shard.levels)

    def write(rows: slice, images: Tensor) -> None:
        levels[rows] = to_levels(images)

    return Piece(levels, request.run(recipe, models, shard.images(), target, write))


def assemble(job: Job, pieces: Pieces, folder: Path) -> None:
    """Store the images of a job's shards as one set, with one record."""
    levels = StoredRows(pieces)

    def read(rows: Sequence[int]) -> Tensor:
        first = min(rows)
        return from_levels(levels[first : max(rows) + 1][[row - first for row in rows]])

    made = ImageSet(job.data.ids, read)
    record = joined([*levels.records()]) | {"data": job.data.describe(), "sha256": made.sha256}
    save_images(folder, replace(made, provenance=Provenance(record)), like=job.data)
