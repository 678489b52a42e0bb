"""Content-aware generator: put the target's evidence where the true class's was."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from transfer_lib.core.errors import require
from transfer_lib.engine.parts import at_least, within_unit
from transfer_lib.engine.recipe import Method
from transfer_lib.engine.surrogate import Surrogate
from transfer_lib.generators.generated import Generated
from transfer_lib.generators.generator import Blueprint, Cue, Generator, perturbed
from transfer_lib.generators.lesson import Lesson, Terms
from transfer_lib.generators.networks import UNet, tiled
from transfer_lib.generators.training import Conditional
from transfer_lib.models.anatomy import class_weights, layer_or, stage_ends
from transfer_lib.models.classifier import Classifier
from transfer_lib.training.session import Session


class Embedded(Generator):
    """Each class has a learned picture. The label's and the target's join the image."""

    def __init__(self, backbone: UNet, blueprint: Blueprint, side: int) -> None:
        super().__init__(backbone)
        self.side = side
        self.label_pictures = nn.Embedding(blueprint.classes, 3 * side**2)
        self.target_pictures = nn.Embedding(blueprint.targets, 3 * side**2)
        nn.init.zeros_(self.label_pictures.weight)  # so a label that training never saw is silent

    def raw(self, images: Tensor, cue: Cue) -> Tensor:
        pair = torch.cat([self.label_pictures(cue.labels), self.target_pictures(cue.aim)], 1)
        tiles = tiled(pair.view(-1, 6, self.side, self.side), images)
        output: Tensor = self.backbone(torch.cat([images, tiles], 1))
        return output


def activation_map(maps: Tensor, weights: Tensor) -> Tensor:
    """Zhou et al.'s CAM, (N, H * W), from each image's row of the last layer's weights."""
    require(
        maps.ndim == 4 and maps.shape[1] == weights.shape[1],
        "cag needs a CNN that averages this layer's maps and feeds them to one linear layer.",
    )
    return (weights[:, None] @ maps.flatten(2).float())[:, 0]


def _as_shares(maps: Tensor) -> Tensor:
    """From 0 at the least to 1 at the most, so that only the place counts."""
    least, most = maps.amin(1, keepdim=True), maps.amax(1, keepdim=True)
    return (maps - least) / (most - least + 1e-6)


@dataclass(frozen=True)
class ContentAwareTraining(Conditional):
    uses_labels = True
    takes_ensemble = False

    batch_size: int = 32
    output: str = "length"
    embedding_side: int = 224  # smaller ones are tiled over the image
    dropout: float = 0.2  # of the perturbation's values
    map_weight: float = 3.0
    layer: str | None = None  # by default, the end of the last stage

    def __post_init__(self) -> None:
        super().__post_init__()
        at_least(self, embedding_side=1, map_weight=0)
        within_unit(self, "dropout")

    def generator(self, blueprint: Blueprint) -> Generator:
        backbone = UNet(self.width, self.fold, self.positions, channels=9)
        return Embedded(backbone, blueprint, self.embedding_side)

    def layers(self, model: Classifier) -> Sequence[str]:
        return [layer_or(model, self.layer, stage_ends(model)[-1:])]

    def prepare(self, session: Session, surrogates: Sequence[Surrogate], aims: list[int]) -> Tensor:
        return class_weights(session.model).to(session.device)

    def losses(self, lesson: Lesson) -> Terms:
        (surrogate,), images = lesson.surrogates, lesson.images
        change = lesson.generator(images, lesson.cue) * (torch.rand_like(images) >= self.dropout)
        attacked = surrogate(perturbed(images, change, self.eps), lesson.layers)
        (clean,) = surrogate.features(images, lesson.layers)
        was = _as_shares(activation_map(clean, lesson.kept[lesson.cue.labels]))
        now = _as_shares(activation_map(attacked.features[0], lesson.kept[lesson.target]))
        return {
            "cross-entropy": F.cross_entropy(attacked.logits, lesson.target),
            "activation map": self.map_weight
            * (now - was).norm(dim=1).mean()
            / was.shape[1] ** 0.5,
        }


class Cag(Generated):
    goal = "targeted"
    trained_by, training = ("cag",), ContentAwareTraining


METHOD = Method(
    id="cag",
    name="Content-aware generator",
    parts=(Cag(),),
    training=ContentAwareTraining(),
    section="4.2",
    equation="61",
    paper="Phan et al. 2020",
    needs="feature maps",
    fidelity="scaled down",
    note="We found no code: the U-Net, the schedule and the scaling of the maps are our choice. "
    "The paper's budget is L2; under L-infinity the result is also clipped. Dropout acts in "
    "training only, and labels and targets have separate pictures.",
    erratum="The activation maps are in the loss, not in the input. The authors credit them with "
    "surviving defences, and dropout with the transfer.",
)
