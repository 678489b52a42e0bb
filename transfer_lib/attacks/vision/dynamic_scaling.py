"""Dynamic scaling: at every step, show the segmenter the image at another size."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from transfer_lib.core.errors import require
from transfer_lib.core.resampling import resize
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Schedule, View
from transfer_lib.engine.recipe import Method
from transfer_lib.modalities.segmenters import PixelLoss
from transfer_lib.models.classifier import Classifier


@dataclass(frozen=True)
class RandomScale(View):
    spread: float = 0.5

    def __post_init__(self) -> None:
        require(0 <= self.spread <= 0.9, f"spread must be from 0 to 0.9, not {self.spread}.")

    def resolve(self, models: Sequence[Classifier], targeted: bool) -> dict[str, Any]:
        for model in models:
            require(
                model.size is None,
                f"{model.name} would undo the scaling. Load it with size=None.",
            )
        return {}

    def __call__(self, images: Tensor, copy: int, batch: Batch) -> Tensor:
        if batch.memory.get("scaled at") != batch.step:  # copies share a pass, and so a size
            (draw,) = batch.shared_draws("scale").on_host(lambda rng: rng.uniform(-1, 1))
            batch.memory |= {"scaled at": batch.step, "ratio": 1 + self.spread * draw}
        height, width = (max(round(side * batch.memory["ratio"]), 1) for side in images.shape[2:])
        return resize(images, (height, width))


METHOD = Method(
    id="dynamic_scaling",
    name="Dynamic scaling",
    parts=(PixelLoss(), RandomScale(), Schedule(steps=50, least_step=1 / 8)),
    section="5.1",
    paper="Gu et al. 2021, arXiv 2111.11368",
    paper_settings={"eps": 0.03},
    note="The logits are scaled back to the mask, where the paper scales the mask. The steps are "
    "our choice.",
    erratum='The survey says "input diversity". The method is dynamic scaling, and diverse inputs '
    "is a baseline for it.",
)
