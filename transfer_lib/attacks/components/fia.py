"""Feature importance: suppress the features that support the class under many random masks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from transfer_lib.attacks.optimisers.mi import Momentum
from transfer_lib.core.errors import require
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.gradient import groups_of
from transfer_lib.engine.parts import Objective, Schedule, at_least, sample_count
from transfer_lib.engine.recipe import Method
from transfer_lib.engine.surrogate import Outputs, Surrogate
from transfer_lib.models.anatomy import Layer, feature_layer
from transfer_lib.models.classifier import Classifier


@dataclass(frozen=True)
class FeatureImportance(Objective):
    uses_logits = False

    layer: Layer = None
    masks: int = sample_count(30, fewest=2)
    drop_rate: float = 0.3

    def __post_init__(self) -> None:
        at_least(self, masks=1)
        require(0 <= self.drop_rate < 1, f"drop_rate must be in [0, 1), not {self.drop_rate}.")

    def resolve(self, models: Sequence[Classifier], targeted: bool) -> dict[str, Any]:
        return {"layer": [self.layers(model)[0] for model in models]}

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return self.masks * surrogates

    def layers(self, model: Classifier) -> Sequence[str]:
        return [feature_layer(model, self.layer)]

    def prepare(self, batch: Batch) -> None:
        batch.memory["importance"] = {
            each: self._importance(each, batch) for each in batch.surrogates
        }

    def __call__(self, outputs: Outputs, batch: Batch) -> Tensor:
        importance: Tensor = batch.memory["importance"][outputs.surrogate]
        return batch.sign * (importance * outputs.features[0].flatten(1)).sum(1)

    def _importance(self, surrogate: Surrogate, batch: Batch) -> Tensor:
        clean, draws, layers = batch.clean, batch.draws("masks"), self.layers(surrogate.model)
        masked = (clean * (draws.uniform_like(clean) >= self.drop_rate) for _ in range(self.masks))
        total = clean.new_zeros(())
        for group in groups_of(masked, batch.copies_per_pass):
            outputs = surrogate(torch.cat(group), layers)
            score = torch.cat([*map(batch.interest_logit, outputs.logits.chunk(len(group)))]).sum()
            (gradient,) = torch.autograd.grad(score, outputs.features, materialize_grads=True)
            total = total + gradient.reshape(len(group), len(clean), -1).sum(0, dtype=torch.float32)
        return F.normalize(total, eps=1e-30)


METHOD = Method(
    id="fia",
    name="Feature importance",
    parts=(FeatureImportance(), Momentum(), Schedule()),
    section="3.4",
    paper="Wang et al. 2021, arXiv 2107.14185",
    needs="a feature layer",
    note="The default layers of ResNets, DenseNets and ViTs are our choice, and so is the targeted "
    "form, which strengthens the features that support the target.",
)
