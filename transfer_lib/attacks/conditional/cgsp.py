"""C-GSP: one generator for each subset of classes, told the target by a learned code."""

from dataclasses import dataclass

import torch.nn.functional as F
from torch import nn
from torch.nn.utils.parametrizations import spectral_norm

from transfer_lib.engine.recipe import Method
from transfer_lib.generators.generated import Generated
from transfer_lib.generators.generator import Blueprint, Coded, Generator
from transfer_lib.generators.lesson import Lesson, Terms
from transfer_lib.generators.training import Conditional, ResnetTraining

_CODE = 16


@dataclass(frozen=True)
class SemanticPatternTraining(Conditional, ResnetTraining):
    batch_size: int = 12
    eps: float = 16 / 255
    output: str = "tanh"
    smooth: bool = True
    subset_size: int | None = 50

    def generator(self, blueprint: Blueprint) -> Generator:
        encode = spectral_norm(nn.Linear(blueprint.targets, _CODE, bias=False))
        assert isinstance(encode, nn.Linear)
        return Coded(self.backbone(_CODE), encode)

    def losses(self, lesson: Lesson) -> Terms:
        logits = lesson.logits(lesson.adversarial())
        return {"cross-entropy": F.cross_entropy(logits, lesson.target)}


class Cgsp(Generated):
    goal = "targeted"
    trained_by, training = ("cgsp",), SemanticPatternTraining


METHOD = Method(
    id="cgsp",
    name="Conditional generator of semantic patterns",
    parts=(Cgsp(),),
    training=SemanticPatternTraining(),
    section="4.2",
    equation="61",
    paper="Yang et al. 2022, arXiv 2107.01809",
    fidelity="scaled down",
    note="The authors' code lists its subsets. Ours are made greedily, keeping apart classes whose "
    "weights in the surrogate's last layer are alike.",
    erratum="The survey also spells it CG-SP. Eq 61's mean runs over the target too.",
)
