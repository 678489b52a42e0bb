"""Cross-domain attack: a loss on the change in the logits, which any images can teach."""

from dataclasses import dataclass

import torch.nn.functional as F

from transfer_lib.engine.recipe import Method
from transfer_lib.generators.generated import Generated
from transfer_lib.generators.lesson import Lesson, Terms
from transfer_lib.generators.training import OnePerTarget, ResnetTraining


@dataclass(frozen=True)
class RelativisticTraining(OnePerTarget, ResnetTraining):
    batch_size: int = 15
    relativistic: bool = True  # without it, the plain cross-entropy of Eq 50

    def losses(self, lesson: Lesson) -> Terms:
        attacked = lesson.logits(lesson.adversarial())
        if lesson.cue.target is not None:
            return {"cross-entropy": F.cross_entropy(attacked, lesson.target)}
        clean = lesson.logits(lesson.images)
        change = attacked - clean if self.relativistic else attacked
        return {"cross-entropy": -F.cross_entropy(change, clean.argmax(1))}


class CrossDomain(Generated):
    trained_by, training = ("cda",), RelativisticTraining


METHOD = Method(
    id="cda",
    name="Cross-domain attack",
    parts=(CrossDomain(),),
    training=RelativisticTraining(),
    section="4.1",
    equation="53",
    paper="Naseer et al. 2019, arXiv 1905.11736",
    fidelity="scaled down",
    note="Towards a target it trains on plain cross-entropy, which has the gradient of the "
    "authors' code.",
    erratum="Eq 53 subtracts in the wrong order and names no class: it is the adversarial logits "
    "less the clean ones, against the clean answer. The loss is for untargeted attacks.",
)
