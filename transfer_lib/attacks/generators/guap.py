"""A universal pattern that also floods the first layer, where all CNNs look alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch.nn.functional as F

from transfer_lib.engine.parts import within_unit
from transfer_lib.engine.recipe import Method
from transfer_lib.generators.generated import Generated
from transfer_lib.generators.generator import Blueprint, Generator, Universal
from transfer_lib.generators.lesson import Lesson, Terms
from transfer_lib.generators.training import ResnetTraining
from transfer_lib.models.anatomy import layer_or, relus
from transfer_lib.models.classifier import Classifier


@dataclass(frozen=True)
class FirstLayerTraining(ResnetTraining):
    uses_labels = True
    takes_ensemble = False

    output: str = "scaled"
    dropout: float = 0.0
    fooling_share: float = 0.7
    layer: str | None = None  # by default, the first ReLU

    def __post_init__(self) -> None:
        super().__post_init__()
        within_unit(self, "fooling_share")

    def generator(self, blueprint: Blueprint) -> Generator:
        return Universal(self.backbone(), blueprint.size)

    def layers(self, model: Classifier) -> Sequence[str]:
        return [layer_or(model, self.layer, relus(model)[:1])]

    def losses(self, lesson: Lesson) -> Terms:
        outputs = lesson.surrogates[0](lesson.adversarial(), lesson.layers)
        energy = outputs.features[0].flatten(1).float().norm(dim=1).clamp_min(1e-12)
        return {
            "fooling": -self.fooling_share * F.cross_entropy(outputs.logits, lesson.cue.labels),
            "first layer": -(1 - self.fooling_share) * energy.log().mean(),
        }


class Guap(Generated):
    goal = "untargeted"
    trained_by, training = ("guap",), FirstLayerTraining


METHOD = Method(
    id="guap",
    name="Generated universal perturbation",
    parts=(Guap(),),
    training=FirstLayerTraining(),
    section="4.1",
    paper="Hashemi et al. 2022",
    needs="ReLUs",
    fidelity="scaled down",
    note="We found no code, and could not check the loss's share or the schedule.",
    erratum="The survey lists it in section 3.4, as a distance between clean and adversarial "
    "features. It raises the first layer's energy, and trains a generator.",
)
