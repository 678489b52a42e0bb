"""Diverse inputs: sometimes enlarge the image a little, and pad it at a random offset."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from transfer_lib.core.resampling import resample, resize_matrix
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import View, at_least, within_unit
from transfer_lib.engine.recipe import Method


@dataclass(frozen=True)
class ResizeAndPad(View):
    probability: float = 0.5
    canvas: float = 330 / 299  # the padded side over the image's
    fill: float = 0.0

    def __post_init__(self) -> None:
        within_unit(self, "probability", "fill")
        at_least(self, canvas=1)

    def __call__(self, images: Tensor, copy: int, batch: Batch) -> Tensor:
        def draw(rng: np.random.Generator) -> list[float]:
            return [rng.random() < self.probability, *rng.random(3)]

        return resize_and_pad(images, batch.draws("dim").each(draw), self.canvas, self.fill)


def resize_and_pad(
    images: Tensor, draws: Tensor, canvas: float, fill: float = 0.0, back: str = "bilinear"
) -> Tensor:
    """Each image's `draws` are whether to transform it, and its growth, top and left in [0, 1)."""
    applied, growth, top, left = draws.T[:, :, None, None, None]

    def axis(side: int, place: Tensor) -> Tensor:
        """Per image, the map that enlarges one axis, pads it, and scales it back to `side`."""
        full = max(round(side * canvas), side + 1)
        grown = side + (growth * (full - side)).floor()
        offset = (place * (full - grown + 1)).floor()
        positions = torch.arange(full, device=images.device)[:, None]
        nearest = ((positions - offset) * side / grown).floor()
        padded = (nearest == torch.arange(side, device=images.device)).float()
        return resize_matrix(full, side, back, images.device).matmul(padded)

    rows, columns = axis(images.shape[2], top), axis(images.shape[3], left)
    return torch.where(applied > 0, resample(images - fill, rows, columns) + fill, images)


METHOD = Method(
    id="dim",
    name="Diverse inputs",
    parts=(ResizeAndPad(),),
    section="3.1",
    equation="8",
    paper="Xie et al. 2019, arXiv 1803.06978",
    paper_settings={"steps": 20, "step_size": 1 / 255, "fill": 0.5},
    note="The padded image is scaled back to the input's size, as a fixed-size model needs. "
    "Padding is black; the authors' zeros, in [-1, 1], are fill=0.5.",
    erratum="Eq 8 swaps its branches: the transform has probability p.",
)
