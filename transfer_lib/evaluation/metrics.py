"""The measures of survey section 2.3."""

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

RATES = ("success", "noise", "clean_accuracy", "fooling_rate", "asr", "formal_rate")


def events(outcomes: pd.DataFrame, rate: str) -> pd.DataFrame:
    """Per outcome, whether it is in the rate's denominator (`counted`) and numerator (`hit`).

    - success: fooled, among images that the victim gets right when clean. The headline.
    - noise: the same, for random noise of the same budget.
    - clean_accuracy: right when clean, among labelled images.
    - fooling_rate: fooled, among images that fool the surrogate (section 2.3).
    - asr: fooled, among all images (the survey's Table 1).
    - formal_rate: Eq 1, a changed answer given the surrogate's changed; targeted, Eq 2.
    """

    def column(name: str) -> NDArray[np.float64]:
        """Blanks become NaN, which equals nothing."""
        return outcomes[name].to_numpy(float, na_value=np.nan)

    clean, label, target, answer = map(
        column, ("clean_prediction", "label", "target", "prediction")
    )
    truth = np.where(np.isnan(label), clean, label)

    def fooled(
        prediction: NDArray[np.float64], away_from: NDArray[np.float64]
    ) -> NDArray[np.bool_]:
        return np.where(np.isnan(target), prediction != away_from, prediction == target)

    right, attacked = (clean == truth) & ~fooled(clean, truth), fooled(answer, truth)
    counted, hit = {
        "success": (right, attacked),
        "noise": (right, fooled(column("noise_prediction"), truth)),
        "clean_accuracy": (~np.isnan(label), clean == truth),
        "fooling_rate": (column("surrogate_fooled") == 1, attacked),
        "asr": (~np.isnan(clean), attacked),
        "formal_rate": (column("surrogate_formal") == 1, fooled(answer, clean)),
    }[rate]
    return pd.DataFrame({"counted": counted, "hit": counted & hit}, outcomes.index)


def surrogate_conditions(
    before: Tensor, after: Tensor, labels: Tensor | None, target: Tensor | None
) -> tuple[Tensor, Tensor]:
    """From a surrogate's answers, the conditions of the fooling rate and of Eq 1 or Eq 2."""
    truth = before if labels is None else labels
    if target is None:
        return after != truth, after != before
    return after == target, (after == target) & (before == truth)


def interest_class_rank(logits: Tensor, interest: Tensor) -> Tensor:
    """1, plus the number of classes that score strictly higher than the class of interest."""
    return 1 + (logits > logits.gather(1, interest[:, None])).sum(1)


def deviation_ratios(transferred: Tensor, white_box: Tensor) -> Tensor:
    """Alpha-1 per image (Eq 3), from how far the victim's outputs moved under each attack.

    Images that the white-box attack did not move are left out.
    """
    moved = white_box > 0
    return transferred[moved] / white_box[moved]


def cross_product(surrogate_changes: Tensor, victim_changes: Tensor) -> Tensor:
    return F.normalize(surrogate_changes.double()).T @ F.normalize(victim_changes.double())


def alignments(
    surrogate_changes: Tensor, victim_changes: Tensor, cross: Tensor | None = None
) -> Tensor:
    """Each image's share of alpha-2 squared (Eq 4, as an outer product): their mean is that.

    The arguments are (N, classes) changes in output; the class counts may differ. For some rows
    of a larger set, give the mean `cross_product` of all.
    """
    a, b = F.normalize(surrogate_changes.double()), F.normalize(victim_changes.double())
    if cross is not None:
        return (a @ cross * b).sum(1)
    shares: Tensor = (torch.linalg.multi_dot([a, a.T, b]) * b).sum(1) / len(a)
    return shares


def alpha2(surrogate_changes: Tensor, victim_changes: Tensor) -> float:
    """The Frobenius norm of the mean outer product of the unit-length changes."""
    return float(alignments(surrogate_changes, victim_changes).mean().clamp_min(0).sqrt())
