"""Intermediate-level perturbation decay: let later layers see a tenth of the features' change."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from transfer_lib.attacks.optimisers.mi import Momentum
from transfer_lib.core.errors import require
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Edit, Gradient, Probe, Rewrite, Schedule, at_least
from transfer_lib.engine.recipe import Method
from transfer_lib.models.anatomy import Layer, feature_layer
from transfer_lib.models.classifier import Classifier


@dataclass(frozen=True)
class DecayedFeatures(Edit, Probe):
    """As a probe it leaves the point alone, and draws the step's clean features."""

    decay_layer: Layer = None
    share: float = 0.1
    noise: float = 0.05

    def __post_init__(self) -> None:
        at_least(self, noise=0)
        require(0 < self.share <= 1, f"share must be above 0 and at most 1, not {self.share}.")

    def resolve(self, models: Sequence[Classifier], targeted: bool) -> dict[str, Any]:
        return {"decay_layer": [self.layers(model)[0] for model in models]}

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return steps * surrogates / 2

    def layers(self, model: Classifier) -> Sequence[str]:
        return [feature_layer(model, self.decay_layer)]

    def __call__(self, point: Tensor, gradient: Gradient, batch: Batch) -> Tensor:
        noisy = batch.clean + self.noise * batch.draws("ilpd").normal_like(point)
        anchors = batch.memory["undecayed"] = {}
        for each in batch.surrogates:
            (anchors[each.model],) = each.features(noisy, self.layers(each.model))
        return point

    def rewrite(self, model: Classifier, batch: Batch) -> Rewrite:
        def decayed(features: Tensor) -> Tensor:
            anchor: Tensor | None = batch.memory.get("undecayed", {}).get(model)
            if anchor is None:
                return features
            require(anchor.shape[1:] == features.shape[1:], "ilpd needs views that keep the size.")
            return anchor.lerp(features.unflatten(0, (-1, len(anchor))), self.share).flatten(0, 1)

        return decayed


METHOD = Method(
    id="ilpd",
    name="Intermediate-level perturbation decay",
    parts=(DecayedFeatures(), Momentum(), Schedule(steps=100, least_step=1 / 16)),
    section="later",
    paper="Li et al. 2023, arXiv 2304.13410",
    needs="a feature layer",
    note="Momentum is TransferAttack's choice. A view does not move the clean features.",
)
