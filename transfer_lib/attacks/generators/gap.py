"""Generative adversarial perturbations: a network learns the perturbation, scaled into the ball."""

from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor

from transfer_lib.engine.recipe import Method
from transfer_lib.generators.generated import Generated
from transfer_lib.generators.lesson import Lesson, Terms
from transfer_lib.generators.training import OnePerTarget, ResnetTraining


def least_likely(lesson: Lesson) -> Tensor:
    return lesson.logits(lesson.images).argmin(1)


def log_cross_entropy(lesson: Lesson, wanted: Tensor) -> Terms:
    loss = F.cross_entropy(lesson.logits(lesson.adversarial()), wanted)
    return {"log cross-entropy": (loss + 1e-6).log()}


@dataclass(frozen=True)
class GapTraining(OnePerTarget, ResnetTraining):
    batch_size: int = 30
    dropout: float = 0.0
    output: str = "scaled"

    def losses(self, lesson: Lesson) -> Terms:
        target = lesson.cue.target
        return log_cross_entropy(lesson, least_likely(lesson) if target is None else target)


class Gap(Generated):
    trained_by, training = ("gap",), GapTraining


METHOD = Method(
    id="gap",
    name="Generative adversarial perturbations",
    parts=(Gap(),),
    training=GapTraining(),
    section="4.1",
    equation="50, 51",
    paper="Poursaeed et al. 2018, arXiv 1712.02328",
    fidelity="scaled down",
    note="An epoch is all the photos; the authors' code stops each after 50 batches.",
    erratum="The loss is not Eq 50's cross-entropy away from the label. It is the logarithm of the "
    "cross-entropy towards the target, or towards the least likely class.",
)
