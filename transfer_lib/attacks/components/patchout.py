"""PatchOut: at each step, apply the perturbation to a random subset of the patches."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from transfer_lib.core.errors import require
from transfer_lib.core.resampling import resize
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Part, View, at_least
from transfer_lib.engine.recipe import Method


@dataclass(frozen=True)
class PatchOut(View):
    kept: float = 130 / 196
    patch: int = 16

    def __post_init__(self) -> None:
        at_least(self, patch=1)
        require(0 < self.kept <= 1, f"kept must be above 0 and at most 1, not {self.kept}.")

    def check_company(self, parts: Sequence[Part]) -> None:
        require(
            next(part for part in parts if isinstance(part, View)) is self,
            "PatchOut takes patches from the clean image, so write it before any other view.",
        )

    def __call__(self, images: Tensor, copy: int, batch: Batch) -> Tensor:
        height, width = images.shape[2:]
        rows, columns = math.ceil(height / self.patch), math.ceil(width / self.patch)
        chosen = self.chosen(rows, columns, batch)
        grown = (rows * self.patch, columns * self.patch)
        mask = resize(chosen.view(-1, 1, rows, columns), grown, "nearest")[..., :height, :width]
        return torch.where(mask > 0, images, batch.clean)

    def chosen(self, rows: int, columns: int, batch: Batch) -> Tensor:
        """For each image and patch, 1 if the perturbation is applied there."""
        count = max(round(self.kept * rows * columns), 1)
        return batch.draws("patches").each(
            lambda rng: (rng.permutation(rows * columns) < count).tolist()
        )


METHOD = Method(
    id="patchout",
    name="PatchOut",
    parts=(PatchOut(),),
    section="3.4",
    paper="Wei et al. 2022, arXiv 2109.04176",
    note="Each image draws its own patches; the authors' code seeds one mask by the step.",
)
