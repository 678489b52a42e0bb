"""GAP++: GAP with the target as an input. No target at all asks for an untargeted attack."""

from dataclasses import dataclass

import torch
from torch import nn

from transfer_lib.attacks.generators.gap import least_likely, log_cross_entropy
from transfer_lib.engine.recipe import Method
from transfer_lib.generators.generated import Generated
from transfer_lib.generators.generator import NO_AIM, Blueprint, Coded, Generator
from transfer_lib.generators.lesson import Lesson, Terms
from transfer_lib.generators.training import Conditional, ResnetTraining

_CODE = 16


@dataclass(frozen=True)
class ConditionalGapTraining(Conditional, ResnetTraining):
    learns_untargeted_too = True

    batch_size: int = 30
    dropout: float = 0.0
    output: str = "scaled"

    def generator(self, blueprint: Blueprint) -> Generator:
        encode = nn.Linear(blueprint.targets, _CODE, bias=False)
        nn.init.normal_(encode.weight)  # the default shrinks as the targets grow in number
        return Coded(self.backbone(_CODE), encode)

    def losses(self, lesson: Lesson) -> Terms:
        wanted = torch.where(lesson.cue.aim == NO_AIM, least_likely(lesson), lesson.target)
        return log_cross_entropy(lesson, wanted)


class GapPlusPlus(Generated):
    trained_by, training = ("gappp",), ConditionalGapTraining


METHOD = Method(
    id="gappp",
    name="GAP++",
    parts=(GapPlusPlus(),),
    training=ConditionalGapTraining(),
    section="4.2",
    equation="61",
    paper="Mao et al. 2020, arXiv 2006.05097",
    fidelity="scaled down",
    note="We found no code. The settings are gap's, and the one-hot target is narrowed to 16 "
    "channels before it joins the encoder. About a fifth of the training images have no target.",
)
