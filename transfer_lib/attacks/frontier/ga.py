"""Geometry-aware attack: widen each image's ball in stages, until a held-out model is fooled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from transfer_lib.attacks.inputs.dim import ResizeAndPad
from transfer_lib.attacks.inputs.tim import SmoothGradient
from transfer_lib.attacks.optimisers.mi import CARRIED, Momentum
from transfer_lib.core.errors import require
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.objectives import Fusion
from transfer_lib.engine.parts import Estimator, Gradient, Schedule, Step, at_least, within_unit
from transfer_lib.engine.recipe import Method
from transfer_lib.models.classifier import Classifier


@dataclass(frozen=True)
class HeldOut(Estimator):
    """The last surrogate only judges. The others' losses are attacked."""

    def resolve(self, models: Sequence[Classifier], targeted: bool) -> dict[str, Any]:
        require(len(models) > 1, "ga needs an ensemble, whose last model says when to stop.")
        return {"judge": models[-1].name}

    def check_company(self, parts: Sequence[Any]) -> None:
        plain = all(part == Fusion() for part in parts if isinstance(part, Fusion))
        require(plain, "ga takes the mean of its surrogates' losses, and no other fusion.")

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return -steps * copies

    def __call__(self, point: Tensor, gradient: Gradient, batch: Batch) -> Tensor:
        members = range(len(batch.surrogates) - 1)
        return torch.stack([gradient(point, each) for each in members]).mean(0)


@dataclass(frozen=True)
class WideningBall(Step):
    stages: int = 5
    doubt: float = 0.01  # stop once the judge gives the label, or all but the target, less

    def __post_init__(self) -> None:
        at_least(self, stages=1)
        within_unit(self, "doubt")

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return (min(self.stages, steps) - 1) / 2

    def __call__(self, direction: Tensor, batch: Batch) -> Tensor:
        stages, here = min(self.stages, batch.steps), batch.adversarial
        stage = batch.step * stages // batch.steps
        going = batch.memory.setdefault("going", torch.ones_like(here[:, :1, :1, :1]))
        if stage > (max(batch.step, 1) - 1) * stages // batch.steps:
            with torch.no_grad():
                belief = batch.interest_logit(batch.surrogates[-1](here).logits.softmax(1))
            going *= (belief if batch.target is None else 1 - belief).view_as(going) >= self.doubt
        if (batch.step + 1) * stages // batch.steps > stage:
            batch.memory.pop(CARRIED, None)  # each stage gathers its own momentum
        share = (stage + 1) / stages
        ball = type(batch.constraint)(share * batch.constraint.eps)
        moved = ball.project(here + share * super().__call__(direction, batch), batch.clean)
        return torch.where(going > 0, moved - here, 0)


@dataclass(frozen=True)
class StagedSchedule(Schedule):
    """Fewer steps are longer, so that each stage still reaches the edge of its ball."""

    def step_share(self, steps: int) -> float:
        return min(self.least_step * max(self.steps / steps, 1), 1.0) if steps else 0.0


METHOD = Method(
    id="ga",
    name="Geometry-aware attack",
    parts=(
        HeldOut(), WideningBall(), ResizeAndPad(), SmoothGradient(5), Momentum(),
        StagedSchedule(steps=50, least_step=1 / 8),
    ),
    section="6",
    paper="Liu et al. 2023, arXiv 2201.01102",
    needs="an ensemble",
    fidelity="scaled down",
    note="This is the paper's L-infinity form, with one judge. An image that has stopped still "
    "pays for the remaining steps. Fewer steps are longer. Read its L2 beside its success.",
)  # fmt: skip
