"""Minimising maximum model discrepancy: fool two surrogates that train to disagree."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from transfer_lib.core.errors import require
from transfer_lib.engine.parts import at_least
from transfer_lib.engine.recipe import Method
from transfer_lib.engine.surrogate import Surrogate
from transfer_lib.generators.generated import Generated
from transfer_lib.generators.lesson import Learner, Lesson, Terms
from transfer_lib.generators.training import OnePerTarget, ResnetTraining
from transfer_lib.generators.views import three_views
from transfer_lib.training.session import Session

_VIEWS = 3


def discrepancy(one: Tensor, other: Tensor) -> Tensor:
    return (one.softmax(1) - other.softmax(1)).abs().mean()


@dataclass(frozen=True)
class DiscrepancyTraining(OnePerTarget, ResnetTraining):
    goal = "targeted"
    uses_labels = True

    photos: int | None = 50_000
    smooth: bool = True
    generator_steps: int = 4  # for each step of the surrogates
    surrogate_rate: float = 1e-4
    twin_noise: float = 0.02  # given one surrogate, the relative noise on its twin's weights

    def __post_init__(self) -> None:
        super().__post_init__()
        at_least(self, generator_steps=1, surrogate_rate=0, twin_noise=0)

    def steps_per_batch(self) -> int:
        return self.generator_steps

    def surrogates(self, session: Session, layers: Sequence[str]) -> list[Surrogate]:
        members = session.members()
        require(len(members) <= 2, f"m3d takes one surrogate or two, not {len(members)}.")
        pair = [members[0].trainable(), members[-1].trainable()]
        if len(members) == 1:
            # Equal models have no discrepancy, and no gradient towards one.
            with torch.no_grad():
                for weight in pair[1].model.parameters():
                    weight.mul_(1 + self.twin_noise * torch.randn_like(weight))
        for each in pair:
            each.model.to(memory_format=torch.channels_last)
        return pair

    def prepare(
        self, session: Session, surrogates: Sequence[Surrogate], aims: list[int]
    ) -> Learner:
        pair = nn.ModuleList(each.model.network for each in surrogates)
        return Learner(
            pair,
            torch.optim.SGD(pair.parameters(), self.surrogate_rate, 0.9, weight_decay=5e-4),
        )

    def losses(self, lesson: Lesson) -> Terms:
        adversarial = lesson.adversarial(*three_views(lesson.images))
        pair = [each(adversarial).logits for each in lesson.surrogates]
        target = lesson.target.repeat(_VIEWS)
        return {
            "cross-entropy": _VIEWS * torch.stack([F.cross_entropy(z, target) for z in pair]).sum(),
            "discrepancy": _VIEWS * discrepancy(*pair),
        }

    def opponent_losses(self, lesson: Lesson) -> Terms:
        count, both = len(lesson.images), torch.cat([lesson.images, lesson.made])
        pair = [each(both).logits for each in lesson.surrogates]
        errors = [F.cross_entropy(each[:count], lesson.cue.labels) for each in pair]
        return {
            "surrogates' cross-entropy": torch.stack(errors).sum(),
            "surrogates' discrepancy": -_VIEWS * discrepancy(*(each[count:] for each in pair)),
        }


class M3d(Generated):
    goal = "targeted"
    trained_by, training = ("m3d",), DiscrepancyTraining


METHOD = Method(
    id="m3d",
    name="Minimising maximum model discrepancy",
    parts=(M3d(),),
    training=DiscrepancyTraining(),
    section="4.1",
    equation="58 to 60",
    paper="Zhao et al. 2023, arXiv 2212.09035",
    fidelity="scaled down",
    note="Give two surrogates, or one, whose twin is then a copy with noisy weights. Each "
    "generator step draws new views, and the surrogates' step reuses the last one's images. "
    "Their clean images are the generator's batch, where the authors draw them from all of "
    "ImageNet and keep the target class from the generator. The views share one forward pass.",
    erratum="Eq 60 is a minimum over the surrogates. A maximum would destroy their accuracy.",
)
