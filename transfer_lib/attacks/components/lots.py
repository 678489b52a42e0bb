"""Origin-target synthesis: imitate a guide's features by plain gradient steps, not sign steps."""

from dataclasses import dataclass

from torch import Tensor

from transfer_lib.attacks.components.aa import GuideFeatures
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.constraints import normalised
from transfer_lib.engine.parts import Schedule, Step
from transfer_lib.engine.recipe import Method


@dataclass(frozen=True)
class PeakStep(Step):
    def __call__(self, direction: Tensor, batch: Batch) -> Tensor:
        direction = normalised(direction)
        return batch.step_size * direction / batch.constraint.size(direction).clamp_min(1)


METHOD = Method(
    id="lots",
    name="Layerwise origin-target synthesis",
    parts=(GuideFeatures(candidates=1), PeakStep(), Schedule(steps=500, least_step=1 / 16)),
    section="3.4",
    paper="Rozsa et al. 2017, arXiv 1611.06179",
    needs="a feature layer",
    note="The paper has no eps, and stops on success; ours stays in the ball for a set number of "
    "steps. Scaled by its peak, the distance's gradient is that of its square. We could check only "
    "the abstract.",
)
