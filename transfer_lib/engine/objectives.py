"""The default objective, and how an ensemble's outputs become one score."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from transfer_lib.core.errors import require, unknown
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Objective, Part
from transfer_lib.engine.surrogate import Outputs
from transfer_lib.models.classifier import Classifier

_FUSIONS = ("logit", "probability", "loss")
_SUREST_LOG_ODDS = -20.0


@dataclass(frozen=True)
class CrossEntropy(Objective):
    """Cross-entropy, in a form whose gradient survives a very confident model.

    It is softplus of the log-odds against the class. The usual form computes p - 1, which rounds
    to zero as p nears 1. This keeps the exact direction, and only stops its length from shrinking.
    """

    def __call__(self, outputs: Outputs, batch: Batch) -> Tensor:
        return -batch.sign * cross_entropy(outputs.logits, batch)


def cross_entropy(logits: Tensor, batch: Batch) -> Tensor:
    against = log_odds_against(logits, batch)
    return F.softplus(against + (_SUREST_LOG_ODDS - against.detach()).clamp_min(0))


def like_probability(logits: Tensor, batch: Batch) -> Tensor:
    """A score with the gradient of the class of interest's probability, which never rounds to 0."""
    against = log_odds_against(logits, batch)
    bounded = against.detach().clamp(_SUREST_LOG_ODDS, -_SUREST_LOG_ODDS)
    return -against * bounded.sigmoid() * (-bounded).sigmoid()


def log_odds_against(logits: Tensor, batch: Batch) -> Tensor:
    return batch.rival_logits(logits).logsumexp(1) - batch.interest_logit(logits)


@dataclass(frozen=True)
class Fusion(Part):
    """A weighted mean of the surrogates' logits, probabilities or losses."""

    sole_role = "how surrogates are fused"

    fusion: str = "logit"
    weights: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        if self.fusion not in _FUSIONS:
            raise unknown("fusion", self.fusion, _FUSIONS)
        weights = (1.0,) if self.weights is None else self.weights
        require(
            isinstance(weights, tuple)
            and all(isinstance(each, float | int) and 0 < each < math.inf for each in weights),
            f"weights must be positive numbers, one per surrogate, not {weights}.",
        )

    def resolve(self, models: Sequence[Classifier], targeted: bool) -> dict[str, Any]:
        require(
            self.weights is None or len(self.weights) == len(models),
            f"weights={self.weights} needs one number for each of {len(models)} surrogates.",
        )
        return {}

    def __call__(self, members: Sequence[Outputs], objective: Objective, batch: Batch) -> Tensor:
        if len(members) == 1:
            return objective(members[0], batch)
        weights = self.weights or (1.0,) * len(members)
        shares = [
            (weight / sum(weights), each) for weight, each in zip(weights, members, strict=True)
        ]
        # Features of different models have nothing in common, so only their losses can be fused.
        if self.fusion == "loss" or members[0].features:
            return torch.stack([share * objective(each, batch) for share, each in shares]).sum(0)
        if self.fusion == "logit":
            fused = torch.stack([share * each.logits for share, each in shares]).sum(0)
        else:
            logs = [math.log(share) + each.logits.log_softmax(1) for share, each in shares]
            fused = torch.stack(logs).logsumexp(0)
        return objective(Outputs(fused), batch)
