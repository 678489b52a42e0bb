"""Resized diverse inputs: always pad, by far more than dim does, and scale back."""

from dataclasses import dataclass

from torch import Tensor

from transfer_lib.attacks.inputs.dim import resize_and_pad
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import View, at_least
from transfer_lib.engine.recipe import Method


@dataclass(frozen=True)
class ResizedDiverse(View):
    canvas: float = 500 / 299  # the padded side over the image's

    def __post_init__(self) -> None:
        at_least(self, canvas=1)

    def canvas_of(self, copy: int) -> float:
        return self.canvas

    def __call__(self, images: Tensor, copy: int, batch: Batch) -> Tensor:
        draws = batch.draws("rdi").each(lambda rng: [1, *rng.random(3)])
        return resize_and_pad(images, draws, self.canvas_of(copy), back="nearest")


METHOD = Method(
    id="rdi",
    name="Resized diverse inputs",
    parts=(ResizedDiverse(),),
    section="3.1",
    equation="11",
    paper="Zou et al. 2020, arXiv 2112.06011",
    paper_recipe="rdi+tim+mi",
    erratum="Eq 11 shows a shrink and an enlargement. The method enlarges, pads at random, and "
    "shrinks.",
)
