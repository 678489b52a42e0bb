"""Projected gradient descent on a waveform, towards a transcript or away from the true one."""

from dataclasses import dataclass

from torch import Tensor

from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Schedule, Step
from transfer_lib.engine.recipe import Method
from transfer_lib.modalities.recognisers import TranscriptLoss


@dataclass(frozen=True)
class Shortening(Step):
    """Steps shrink in a straight line to nothing, so that the last ones settle the letters."""

    def __call__(self, direction: Tensor, batch: Batch) -> Tensor:
        return super().__call__(direction, batch) * (1 - batch.step / batch.steps)


METHOD = Method(
    id="asr_pgd",
    name="PGD on speech",
    parts=(TranscriptLoss(), Shortening(), Schedule(steps=100, least_step=1 / 6)),
    section="5.2",
    paper="Abdullah et al. 2021, ICLR 2022",
    fidelity="stand-in",
    note="The bound, a signal-to-noise ratio, and the shrinking steps are our choices. On wav2vec "
    "2.0, join mi with decay=0.9. Nothing is played through the air.",
    erratum="The survey leaves out the finding, which is that targeted examples hardly transfer.",
)
