"""Targeted mismatch: make a carrier image give a target's descriptor, at several resolutions."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from transfer_lib.core.errors import require, unknown
from transfer_lib.core.resampling import resize
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Estimator, Gradient, Objective, Schedule, View, at_least
from transfer_lib.engine.recipe import Method
from transfer_lib.engine.surrogate import Outputs
from transfer_lib.modalities.embedders import anchors
from transfer_lib.modalities.parts import Adam
from transfer_lib.models.anatomy import layer_or, stage_ends
from transfer_lib.models.classifier import Classifier

_MATCHES = ("descriptor", "tensor", "histogram")
_BINS, _BIN_WIDTH = 21, 0.1


@dataclass(frozen=True)
class EveryScale(Estimator):
    scales: tuple[float, ...] = (0.6, 0.8, 1.0)
    distortion_weight: float = 0.0

    def __post_init__(self) -> None:
        at_least(self, distortion_weight=0)
        listed = self.scales if isinstance(self.scales, tuple) else ()
        valid = all(isinstance(each, Real) and 0.1 <= each <= 4 for each in listed)
        require(listed and valid, f"scales must be a list from 0.1 to 4, not {self.scales}.")

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return surrogates * (steps * copies * (len(self.scales) - 1) + len(self.scales) / 2)

    def prepare(self, batch: Batch) -> None:
        batch.memory["scales"] = self.scales

    def __call__(self, point: Tensor, gradient: Gradient, batch: Batch) -> Tensor:
        total = -2 * self.distortion_weight * (point - batch.clean) / point[0].numel()
        for scale in self.scales:
            batch.memory["scale"] = scale
            total = total + gradient(point) / len(self.scales)
        return total


@dataclass(frozen=True)
class AtScale(View):
    def __call__(self, images: Tensor, copy: int, batch: Batch) -> Tensor:
        return _scaled(images, batch.memory["scale"])


def _scaled(images: Tensor, scale: float) -> Tensor:
    return resize(images, (round(images.shape[2] * scale), round(images.shape[3] * scale)))


@dataclass(frozen=True)
class Mismatch(Objective):
    task, goal = "retrieval", "targeted"

    match: str = "histogram"
    layer: str | None = None  # by default the last stage

    def __post_init__(self) -> None:
        if self.match not in _MATCHES:
            raise unknown("match", self.match, _MATCHES)

    @property
    def uses_logits(self) -> bool:  # type: ignore[override]
        return self.match == "descriptor"

    def resolve(self, models: Sequence[Classifier], targeted: bool) -> dict[str, Any]:
        return {"layer": [self.layers(model) for model in models]}

    def layers(self, model: Classifier) -> Sequence[str]:
        if self.match == "descriptor":
            return ()
        return [layer_or(model, self.layer, stage_ends(model)[-1:])]

    def prepare(self, batch: Batch) -> None:
        targets = anchors(batch)
        with torch.no_grad():
            batch.memory["targets"] = {
                (each, scale): each(
                    _scaled(targets, scale), self.layers(each.model), self.uses_logits
                )
                for each in batch.surrogates
                for scale in batch.memory["scales"]
            }

    def __call__(self, outputs: Outputs, batch: Batch) -> Tensor:
        target = batch.memory["targets"][outputs.surrogate, batch.memory["scale"]]
        if self.match == "descriptor":
            return F.cosine_similarity(outputs.logits, target.logits)
        ours, theirs = outputs.features[0].float(), target.features[0].detach().float()
        largest = theirs.abs().amax(tuple(range(1, theirs.ndim)), keepdim=True).clamp_min(1e-9)
        if self.match == "tensor":
            return -torch.square((ours - theirs) / largest).flatten(1).mean(1)
        apart = _histograms(ours / largest) - _histograms(theirs / largest)
        return -(apart.square().sum(2) + 1e-12).sqrt().mean(1)


def _histograms(features: Tensor) -> Tensor:
    """(N, channels, bins): how each channel's values are spread, wherever they are."""
    values = features.flatten(2) if features.ndim == 4 else features.mT
    centres = torch.linspace(0, 1, _BINS, device=features.device)
    return (-0.5 * ((values[..., None] - centres) / _BIN_WIDTH).square()).exp().mean(2)


METHOD = Method(
    id="tma",
    name="Targeted mismatch",
    parts=(Mismatch(), EveryScale(), AtScale(), Adam(), Schedule(steps=100, least_step=0.16)),
    section="5.1",
    paper="Tolias et al., ICCV 2019",
    fidelity="scaled down",
    note="The paper has no eps and uses 15 sizes; ours stays in the ball, with three. A model "
    "with a size of its own sees each scale as a blur, so load it with size=None.",
)
