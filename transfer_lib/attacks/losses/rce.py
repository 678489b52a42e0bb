"""Relative cross-entropy, which comes down to the class's logit less the mean logit."""

from dataclasses import dataclass

from torch import Tensor

from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Objective, Schedule
from transfer_lib.engine.recipe import Method
from transfer_lib.engine.surrogate import Outputs


@dataclass(frozen=True)
class RelativeCrossEntropy(Objective):
    def __call__(self, outputs: Outputs, batch: Batch) -> Tensor:
        return batch.sign * (batch.interest_logit(outputs.logits) - outputs.logits.mean(1))


METHOD = Method(
    id="rce",
    name="Relative cross-entropy",
    parts=(RelativeCrossEntropy(), Schedule(steps=300, least_step=1 / 8)),
    section="3.3",
    equation="21",
    paper="Zhang et al., CVPR 2022",
    paper_recipe="rce+dim+tim+mi",
    note="No code was released, so the steps and the recipe are those of logit.",
    erratum="The survey's normalised and relative losses are one, and nothing is divided by a "
    "norm.",
)
