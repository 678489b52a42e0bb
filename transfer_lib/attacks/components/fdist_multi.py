"""Feature distributions at several layers, with cross-entropy as one more."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor

from transfer_lib.attacks.components.fdist import DistributionTraining, FeatureDistribution
from transfer_lib.attacks.optimisers.mi import Momentum
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.objectives import cross_entropy
from transfer_lib.engine.parts import Schedule
from transfer_lib.engine.recipe import Method
from transfer_lib.engine.surrogate import Outputs
from transfer_lib.models.anatomy import stage_ends
from transfer_lib.models.classifier import Classifier


@dataclass(frozen=True)
class LayeredDistributions(FeatureDistribution):
    uses_logits = True
    trained_by = ("fdist_multi", "fdist")  # type: ignore[assignment]

    cross_entropy_weight: float = 0.1

    def __call__(self, outputs: Outputs, batch: Batch) -> Tensor:
        penalty = self.cross_entropy_weight * cross_entropy(outputs.logits, batch)
        return super().__call__(outputs, batch) - penalty


@dataclass(frozen=True)
class LayeredTraining(DistributionTraining):
    def default_layers(self, model: Classifier) -> Sequence[str]:
        return stage_ends(model)[-3:-1]


METHOD = Method(
    id="fdist_multi",
    name="Feature distributions at several layers",
    parts=(LayeredDistributions(), Momentum(), Schedule()),
    training=LayeredTraining(),
    section="3.4",
    paper="Inkawhich et al. 2020, arXiv 2004.14861",
    needs="a feature layer",
    fidelity="scaled down",
    note="As for fdist. The paper picks its layers greedily; ours are the ends of two middle "
    "stages.",
)
