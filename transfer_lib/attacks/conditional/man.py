"""Multi-target adversarial network: the target enters between the encoder and the decoder."""

from dataclasses import dataclass
from functools import partial

import torch.nn.functional as F
from torch import Tensor, nn

from transfer_lib.engine.parts import at_least
from transfer_lib.engine.recipe import Method
from transfer_lib.generators.generated import Generated
from transfer_lib.generators.generator import Blueprint, Cue, Generator
from transfer_lib.generators.lesson import Lesson, Terms
from transfer_lib.generators.networks import joined
from transfer_lib.generators.training import Conditional, ResnetTraining


class Gates(nn.Sequential):
    """The target opens or closes each channel."""

    def __init__(self, targets: int, channels: int) -> None:
        hidden = nn.Linear(targets, channels)
        nn.init.normal_(hidden.weight)  # the default shrinks as the targets grow in number
        super().__init__(hidden, nn.ReLU(), nn.Linear(channels, channels), nn.Sigmoid())

    def mix(self, maps: Tensor, one_hot: Tensor) -> Tensor:
        gates: Tensor = self(one_hot)
        return maps * gates[:, :, None, None]


class Channels(nn.Conv2d):
    """The target is joined as one channel for each class."""

    def __init__(self, targets: int, channels: int) -> None:
        super().__init__(channels + targets, channels, 3, padding=1)

    def mix(self, maps: Tensor, one_hot: Tensor) -> Tensor:
        mixed: Tensor = self(joined(maps, one_hot))
        return mixed


class MultiTarget(Generator):
    def __init__(self, backbone: nn.Module, label: Gates | Channels, targets: int) -> None:
        super().__init__(backbone)
        self.label, self.targets = label, targets

    def raw(self, images: Tensor, cue: Cue) -> Tensor:
        between = partial(self.label.mix, one_hot=cue.one_hot(self.targets))
        output: Tensor = self.backbone(images, between=between)
        return output


@dataclass(frozen=True)
class MultiTargetTraining(Conditional, ResnetTraining):
    batch_size: int = 32
    rate: float = 1e-3
    dropout: float = 0.0
    output: str = "length"
    gated: bool = True
    length_weight: float = 50.0  # on the perturbation's root mean square
    bounded: bool = False  # train on the image as it is at attack time

    def __post_init__(self) -> None:
        super().__post_init__()
        at_least(self, length_weight=0)

    def generator(self, blueprint: Blueprint) -> Generator:
        label = (Gates if self.gated else Channels)(blueprint.targets, 4 * self.width)
        return MultiTarget(self.backbone(), label, blueprint.targets)

    def losses(self, lesson: Lesson) -> Terms:
        if self.bounded:
            adversarial = lesson.adversarial()
        else:
            change = lesson.generator.unbounded(lesson.images, lesson.cue)
            adversarial = (lesson.images + change).clamp(0, 1)
        change = (adversarial - lesson.images).flatten(1)
        return {
            "cross-entropy": F.cross_entropy(lesson.logits(adversarial), lesson.target),
            "length": self.length_weight * change.norm(dim=1).mean() / change.shape[1] ** 0.5,
        }


class Man(Generated):
    goal = "targeted"
    trained_by, training = ("man",), MultiTargetTraining


METHOD = Method(
    id="man",
    name="Multi-target adversarial network",
    parts=(Man(),),
    training=MultiTargetTraining(),
    section="4.2",
    equation="61",
    paper="Han et al. 2019, arXiv 1908.05185",
    fidelity="scaled down",
    note="We found no code: the weight and the schedule are our choice, and our network gives the "
    "perturbation. The paper's budget is L2; under L-infinity the result is also clipped.",
    erratum="The survey credits Han et al. with trainable input embeddings. Those are cag's.",
)
