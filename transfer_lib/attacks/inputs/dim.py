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

        applied, growth, top, left = batch.draws("dim").each(draw).T[:, :, None, None, None]
        rows = self._axis(images.shape[2], growth, top)
        columns = self._axis(images.shape[3], growth, left)
        return torch.where(
            applied > 0, resample(images - self.fill, rows, columns) + self.fill, images
        )

    def _axis(self, side: int, growth: Tensor, place: Tensor) -> Tensor:
        """Per image, the map that enlarges one axis, pads it, and scales the canvas to `side`."""
        canvas = max(round(side * self.canvas), side + 1)
        grown = side + (growth * (canvas - side)).floor()
        offset = (place * (canvas - grown + 1)).floor()
        positions = torch.arange(canvas, device=growth.device)[:, None]
        nearest = ((positions - offset) * side / grown).floor()
        padded = (nearest == torch.arange(side, device=growth.device)).float()
        return resize_matrix(canvas, side, "bilinear", growth.device) @ padded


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
