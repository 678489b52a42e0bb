"""Unified and efficient adversary: a generator that mislabels objects and spoils features."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Objective, Schedule, at_least
from transfer_lib.engine.randomness import Draws
from transfer_lib.engine.recipe import Method
from transfer_lib.engine.surrogate import Outputs
from transfer_lib.modalities.detectors import Plans, overlaps
from transfer_lib.modalities.generative import AdversarialTraining, Generate
from transfer_lib.modalities.job import items_of
from transfer_lib.modalities.objects import SAME_PLACE
from transfer_lib.modalities.parts import model_of
from transfer_lib.models.anatomy import Layers, chosen_layers, stage_ends
from transfer_lib.models.classifier import Classifier


@dataclass(frozen=True)
class ClassesAndFeatures(Objective):
    task, goal = "detection", "untargeted"

    taps: Layers = None  # by default the two stages before the last
    feature_weight: float = 1.0

    def __post_init__(self) -> None:
        at_least(self, feature_weight=0)

    def layers(self, model: Classifier) -> Sequence[str]:
        return chosen_layers(model, self.taps, stage_ends(model)[-3:-1])

    def __call__(self, outputs: Outputs, batch: Batch) -> Tensor:
        found = outputs.logits
        truth = Plans(items_of(batch).truths or (), model_of(outputs), found.device)
        on_object = (
            overlaps(found[:, None, :, :4].detach(), truth.boxes[:, :, None])[0] > SAME_PLACE
        )
        # The log-odds that a candidate names its object, against any other class or none.
        logs = found[..., 5:].log_softmax(2) + found[..., 4:5].sigmoid().clamp_min(1e-9).log()
        own = logs.mT.take_along_dim(truth.labels[..., None], 1).clamp_max(-1e-6)
        hinge = (own - (-own.exp()).log1p() + 2).relu() * (on_object & truth.real[..., None])
        loss = hinge.sum((1, 2)) / truth.real.sum(1).clamp_min(1)
        for number, maps in enumerate(outputs.features):
            draws = Draws(0, f"uea/{number}", [b""], maps.device)
            fixed = draws.uniform_like(maps[:1, :, :1, :1].float())
            scaled = maps.float() / maps.detach().float().std((1, 2, 3), keepdim=True).clamp_min(
                1e-9
            )
            apart = (scaled - 3 * fixed).square().mean(1) * _attention(truth, *maps.shape[2:])
            loss = loss + self.feature_weight * apart.mean((1, 2))
        return -loss


def _attention(truth: Plans, height: int, width: int) -> Tensor:
    """How many objects cover each place, scaled to a largest value of 1."""
    y, x = (
        (torch.arange(side, device=truth.boxes.device) + 0.5) / side for side in (height, width)
    )
    left, top, right, bottom = truth.boxes[..., None].unbind(2)
    rows, columns = (top <= y) & (y <= bottom) & truth.real[..., None], (left <= x) & (x <= right)
    covers: Tensor = rows.float().mT @ columns.float()
    return covers.div(covers.amax((1, 2), keepdim=True).clamp_min(1))


@dataclass(frozen=True)
class UnifiedTraining(AdversarialTraining):
    distortion_weight: float = 0.05

    def distortion(self, made: Tensor, clean: Tensor) -> Tensor:
        lengths: Tensor = (made - clean).flatten(1).norm(dim=1)
        return self.distortion_weight * lengths.mean()


@dataclass(frozen=True)
class Unified(Generate):
    task, trained_by = "detection", ("uea",)


METHOD = Method(
    id="uea",
    name="Unified and efficient adversary",
    parts=(Unified(), ClassesAndFeatures(), Schedule(steps=1000)),
    training=UnifiedTraining(),
    section="5.1",
    paper="Wei et al. 2018, IJCAI 2019",
    fidelity="scaled down",
    note="The paper has no eps; ours stays in the ball. Attention comes from the objects' boxes, "
    "not from proposals, and weights the features alone. Features are scaled by their spread, and "
    "drawn to a fixed random value for each channel. The rate is ours, for short trainings.",
    erratum='The word "low" is missing before "attack success rate", and the survey leaves out '
    "the paper's half on video.",
)
