"""Deep mis-ranking: a generator that puts other identities nearer than a query's own."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from transfer_lib.core.errors import require
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Objective, Schedule, at_least, within_unit
from transfer_lib.engine.randomness import sent
from transfer_lib.engine.recipe import Method
from transfer_lib.engine.surrogate import Outputs
from transfer_lib.modalities.examples import Examples
from transfer_lib.modalities.generative import AdversarialTraining, Generate
from transfer_lib.modalities.job import Job, items_of
from transfer_lib.training.trained import State

_SHARPNESS = 10.0  # from cosines to logits


class Member(NamedTuple):
    identity: int
    centres: Tensor  # of every identity's clean descriptors


@dataclass(frozen=True)
class MisRanking(Objective):
    task, goal = "retrieval", "untargeted"

    margin: float = 0.3
    ranking_weight: float = 10.0
    smoothing: float = 0.1

    def __call__(self, outputs: Outputs, batch: Batch) -> Tensor:
        members, vectors = list(items_of(batch).truths or ()), F.normalize(outputs.logits)
        labels = sent(torch.tensor([each.identity for each in members]), vectors.device)
        apart = (2 - 2 * vectors @ vectors.T).clamp_min(1e-9).sqrt()
        same, itself = labels[:, None] == labels, torch.eye(len(labels), device=labels.device) > 0
        farthest_other = apart.masked_fill(same, 0).amax(1)
        nearest_own = apart.masked_fill(~same | itself, 2).amin(1)
        ranking = (farthest_other - nearest_own + self.margin).relu().mean()
        logits = _SHARPNESS * vectors @ members[0].centres.T
        own = F.one_hot(labels, logits.shape[1]) > 0
        least = F.one_hot(logits.detach().masked_fill(own, torch.inf).argmin(1), logits.shape[1])
        wanted = (1 - self.smoothing) * least + self.smoothing * ~own / (logits.shape[1] - 1)
        naming = -(wanted * logits.log_softmax(1)).sum(1).mean()
        loss: Tensor = self.ranking_weight * (ranking + 1e-3).log() + (naming + 1e-3).log()
        return -loss.expand(len(labels))


def likeness(one: Tensor, other: Tensor, scales: int = 3) -> Tensor:
    """Multi-scale SSIM over square windows, in pools whose backward pass is deterministic."""
    total = one.new_ones(len(one))
    for level in range(scales):
        moments = torch.cat([one, other, one * one + other * other, one * other], 1)
        first, second, squares, product = F.avg_pool2d(moments, 4, 2).chunk(4, 1)
        means, cross = first * first + second * second, first * second
        score = (2 * (product - cross) + 0.03**2) / (squares - means + 0.03**2)
        if level == scales - 1:
            score = score * (2 * cross + 0.01**2) / (means + 0.01**2)
        total = total * score.mean((1, 2, 3)).clamp_min(1e-6) ** (1 / scales)
        one, other = F.avg_pool2d(one, 2), F.avg_pool2d(other, 2)
    return total


@dataclass(frozen=True)
class MisRankTraining(AdversarialTraining):
    lesson_size: int = 32
    likeness_weight: float = 0.1
    share: float = 1.0  # of the pixels that change: those where the discriminator sees least

    def __post_init__(self) -> None:
        super().__post_init__()
        at_least(self, lesson_size=4, likeness_weight=0)
        within_unit(self, "share")

    def shape(self) -> dict[str, float]:
        return super().shape() | {"scales": 3, "share": self.share}

    def distortion(self, made: Tensor, clean: Tensor) -> Tensor:
        return self.likeness_weight * (1 - likeness(made, clean).mean())

    def lessons(self, job: Job, step: int) -> Iterator[tuple[Tensor, Examples]]:
        """Two images each of several identities, in one pass."""
        rng = np.random.default_rng([job.request.seed % 2**63, step])
        identities = np.array([each.identity for each in job.data.truths or ()])
        chosen = rng.permutation(np.flatnonzero(np.bincount(identities) > 1))[
            : self.lesson_size // 2
        ]
        pairs = [
            rng.choice(np.flatnonzero(identities == each), 2, replace=False) for each in chosen
        ]
        items = job.data.take(np.concatenate(pairs).tolist())
        yield next(job.form.batches(items.inputs, len(items)))[1].to(job.device), items

    def __call__(self, job: Job) -> State:
        require(len(job.models) == 1, "misrank trains on one surrogate.")
        require(job.labelled, "misrank trains on images with identities.")
        _, identities, counts = np.unique(job.data.truths or (), False, True, True)
        require((counts > 1).sum() > 1, "misrank needs two images each of two identities or more.")
        shapes = {tuple(each.shape) for each in job.data.inputs}
        require(
            len(shapes) == 1 and min(shapes.pop()[1:]) >= 16,
            "Give images of one size, of 16 pixels or more.",
        )
        vectors = F.normalize(torch.stack([*job.outputs()]))
        centres = F.normalize(
            torch.stack([vectors[(identities == n).tolist()].sum(0) for n in range(len(counts))])
        )
        members = [Member(int(each), centres) for each in identities]
        return super().__call__(job.on(replace(job.data, truths=members)))


@dataclass(frozen=True)
class MisRank(Generate):
    task, trained_by = "retrieval", ("misrank",)


METHOD = Method(
    id="misrank",
    name="Deep mis-ranking",
    parts=(MisRank(), MisRanking(), Schedule(steps=1000)),
    training=MisRankTraining(),
    section="5.1",
    paper="Wang et al., CVPR 2020",
    fidelity="stand-in",
    note="We show it on objects, never on people. Cosines to each identity's centre stand in for "
    "the model's logits. The authors' code counts an image as its own nearest match; ours does "
    "not. The mask is the discriminator's ranking, not a sample from it. The default rate is "
    "ours, for short trainings.",
    erratum='The three "previous works" seem to be about re-identification, not about attacks.',
)
