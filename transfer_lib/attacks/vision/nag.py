"""Noise-induced adversarial generation: reach a target's hash code, and stay there under noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Estimator, Gradient, Schedule, at_least
from transfer_lib.engine.recipe import Method
from transfer_lib.engine.surrogate import Outputs
from transfer_lib.modalities.embedders import Anchored, require_hashers
from transfer_lib.models.classifier import Classifier


@dataclass(frozen=True)
class CodeDistance(Anchored):
    goal = "targeted"

    def resolve(self, models: Sequence[Classifier], targeted: bool) -> dict[str, Any]:
        require_hashers("nag", models)
        return {}

    def __call__(self, outputs: Outputs, batch: Batch) -> Tensor:
        return -(outputs.logits.tanh() - self.anchor(outputs, batch).sign()).abs().sum(1)


@dataclass(frozen=True)
class UnderNoise(Estimator):
    noise_weight: float = 1.0
    noise_radius: float = 32 / 255
    gaussian: bool = False  # with a deviation of a third of the radius, and clipped to it

    def __post_init__(self) -> None:
        at_least(self, noise_weight=0, noise_radius=0)

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return steps * copies * surrogates * (self.noise_weight > 0)

    def __call__(self, point: Tensor, gradient: Gradient, batch: Batch) -> Tensor:
        if not self.noise_weight:
            return gradient(point)
        draws = batch.draws("nag")
        unit = draws.normal_like(point) / 3 if self.gaussian else draws.uniform_like(point, -1, 1)
        noisy = (point + self.noise_radius * unit.clamp(-1, 1)).clamp(0, 1)
        return gradient(point) + self.noise_weight * gradient(noisy)


METHOD = Method(
    id="nag",
    name="Noise-induced generation",
    parts=(CodeDistance(), UnderNoise(), Schedule(steps=32)),
    section="5.1",
    paper="Xiao and Wang, CVPR 2021",
    paper_settings={"eps": 32 / 255},
    fidelity="stand-in",
    note="It runs on any hashing model. Ours are fixed projections of pretrained features, not "
    "trained HashNets. The noise's weight stays fixed, as in the authors' script.",
    erratum="The survey describes it twice, with no word of hashing or of targets. It says that "
    "the noise is Gaussian; the authors' default is uniform.",
)
