"""The logit loss, whose gradient does not fade as the model grows sure."""

from dataclasses import dataclass

from torch import Tensor

from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Objective, Schedule
from transfer_lib.engine.recipe import Method
from transfer_lib.engine.surrogate import Outputs


@dataclass(frozen=True)
class Logit(Objective):
    def __call__(self, outputs: Outputs, batch: Batch) -> Tensor:
        return batch.sign * batch.interest_logit(outputs.logits)


METHOD = Method(
    id="logit",
    name="Logit loss",
    parts=(Logit(), Schedule(steps=300, least_step=1 / 8)),
    section="3.3",
    equation="30",
    paper="Zhao et al. 2021, arXiv 2012.11207",
    paper_recipe="logit+dim+tim+mi",
    paper_settings={"probability": 0.7, "kernel_size": 5},
    note="The paper is about targeted attacks; untargeted, this lowers the true logit. Joined "
    "with mi, gradients are normalised, where the authors' code sums them raw.",
    erratum="Eq 30 equates the loss with a maximum. The loss is minus the target's logit.",
)
