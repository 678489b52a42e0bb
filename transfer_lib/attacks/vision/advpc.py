"""AdvPC: move points so that the cloud still fools the classifier after an autoencoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from transfer_lib.core.errors import require
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.gradient import through
from transfer_lib.engine.parts import (
    Estimator,
    Gradient,
    Objective,
    Schedule,
    at_least,
    within_unit,
)
from transfer_lib.engine.recipe import Method
from transfer_lib.engine.surrogate import Outputs
from transfer_lib.modalities.clouds import Autoencoder, chamfer
from transfer_lib.modalities.fitting import fit
from transfer_lib.modalities.job import Job
from transfer_lib.modalities.parts import Adam, Preparation
from transfer_lib.models.classifier import Classifier
from transfer_lib.training.trained import State, UsesTraining, grouped, loaded


@dataclass(frozen=True)
class Margin(Objective):
    task = "points"

    margin: float = 30.0

    def __call__(self, outputs: Outputs, batch: Batch) -> Tensor:
        rival = batch.rival_logits(outputs.logits).amax(1)
        lead = batch.sign * (batch.interest_logit(outputs.logits) - rival)
        # A trace of slope past the margin, since no gradient would read as a stall.
        return lead.clamp_max(self.margin) + 1e-9 * lead


@dataclass(frozen=True)
class ThroughAutoencoder(UsesTraining, Estimator):
    task, trained_by, tied_to_surrogate = "points", ("advpc",), False

    gamma: float = 0.25  # 0 is plain point shifting, which needs no training

    def __post_init__(self) -> None:
        super().__post_init__()
        within_unit(self, "gamma")

    def resolve(self, models: Sequence[Classifier], targeted: bool) -> dict[str, Any]:
        return super().resolve(models, targeted) if self.gamma else {}

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return steps * copies * surrogates * (self.gamma > 0)

    def prepare(self, batch: Batch) -> None:
        if self.gamma:
            points, state = (
                self.trained.record["points"],
                self.trained.state("network", batch.clean.device),
            )
            require(
                batch.clean.shape[2] == points,
                f"This autoencoder is for clouds of {points} points.",
            )
            batch.memory["autoencoder"] = loaded(lambda: Autoencoder(points), state)

    def __call__(self, point: Tensor, gradient: Gradient, batch: Batch) -> Tensor:
        if not self.gamma:
            return gradient(point)
        leaf = point.detach().requires_grad_()
        rebuilt = through(gradient, batch.memory["autoencoder"](leaf), leaf, Margin(0))
        return gradient(point).lerp(rebuilt, self.gamma)


@dataclass(frozen=True)
class AutoencoderTraining(Preparation):
    updates: int = 2000
    lesson_size: int = 16
    rate: float = 3e-3

    def __post_init__(self) -> None:
        at_least(self, updates=1, lesson_size=1, rate=0)

    def __call__(self, job: Job) -> State:
        require(len({len(each) for each in job.data.inputs}) == 1, "Give clouds of one size.")
        clouds = torch.cat([each[:, 0] for each, _ in job.groups()])
        network = Autoencoder(clouds.shape[1]).to(job.device)

        def loss(rows: Tensor) -> Tensor:
            return chamfer(network(clouds[rows]), clouds[rows]).mean()

        fit(network, loss, len(clouds), self.updates, self.lesson_size, self.rate)
        job.notes |= {
            "points": clouds.shape[1],
            "chamfer": round(float(loss(torch.arange(len(clouds))[:32])), 5),
        }
        return grouped("network", network.state_dict())


METHOD = Method(
    id="advpc",
    name="AdvPC",
    parts=(Margin(), ThroughAutoencoder(), Adam(), Schedule(steps=100, least_step=0.1)),
    training=AutoencoderTraining(),
    section="5.1",
    paper="Hamdi et al., ECCV 2020",
    fidelity="scaled down",
    note="The autoencoder is small, and trains on the clouds that you give. The result is the last "
    "step's, from one round.",
    erratum="Zhou et al. 2019, cited beside it as an attack, appears to be the DUP-Net defence.",
)
