"""Temporal translation: average the gradients of the clip rolled in time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from transfer_lib.core.errors import require, unknown
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.gradient import through
from transfer_lib.engine.parts import Estimator, Gradient, Schedule, at_least, sample_count
from transfer_lib.engine.recipe import Method
from transfer_lib.modalities.clips import ClipClassifier
from transfer_lib.models.classifier import Classifier

_KERNELS = ("gaussian", "linear", "flat")


@dataclass(frozen=True)
class RolledInTime(Estimator):
    task = "video"

    shift: int = sample_count(2, fewest=1)  # frames, each way
    kernel: str = "gaussian"

    def __post_init__(self) -> None:
        at_least(self, shift=0)
        if self.kernel not in _KERNELS:
            raise unknown("kernel", self.kernel, _KERNELS)

    def resolve(self, models: Sequence[Classifier], targeted: bool) -> dict[str, Any]:
        videos = all(isinstance(each, ClipClassifier) for each in models)
        require(videos, "tt needs a video classifier. From an image model, use i2v.")
        return {}

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return steps * 2 * self.shift * copies * surrogates

    def prepare(self, batch: Batch) -> None:
        frames = batch.clean.shape[1] // 3
        require(
            self.shift < frames,
            f"A clip of {frames} frames is too short for shift={self.shift}. Lower that.",
        )

    def __call__(self, point: Tensor, gradient: Gradient, batch: Batch) -> Tensor:
        shifts = np.arange(-self.shift, self.shift + 1)
        weights = {
            "gaussian": np.exp(-0.5 * (3 * shifts / max(self.shift, 1)) ** 2),
            "linear": 1 - np.abs(shifts) / (self.shift + 1),
            "flat": np.ones(len(shifts)),
        }[self.kernel]
        total = torch.zeros_like(point)
        leaf = point.detach().requires_grad_()
        for shift, weight in zip(shifts.tolist(), weights / weights.sum(), strict=True):
            # The backward pass through the roll is what rolls each gradient back.
            total += float(weight) * through(gradient, leaf.roll(3 * shift, 1), leaf)
        return total


METHOD = Method(
    id="tt",
    name="Temporal translation",
    parts=(RolledInTime(), Schedule()),
    section="5.1",
    paper="Wei et al., AAAI 2022",
    paper_settings={"shift": 7},
    note="The default shift suits clips of 8 frames; the paper's have 32. No labelled clips or "
    "pretrained video models could be had, so we show it on pans and zooms over photos.",
)
