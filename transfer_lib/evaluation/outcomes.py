"""From logits to one victim's outcome on each image, a few rows at a time."""

from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Any

import torch
from torch import Tensor

from transfer_lib.evaluation.judge import Logits, chunks, top_classes, width_of
from transfer_lib.evaluation.metrics import (
    alignments,
    cross_product,
    interest_class_rank,
    surrogate_conditions,
)

Pair = tuple[Logits, Logits]  # clean, and attacked

# Rounding the weights to 16 bits moves logits by less; fine-tuning moves them by far more.
_SAME_ANSWERS = 0.02


def outcome_columns(
    victim: Pair,
    control: Logits,
    surrogates: Sequence[Pair],
    labels: Tensor | None,
    target: Tensor | None,
) -> dict[str, Any]:
    before, after = victim
    clean = top_classes(before)
    interest = target if target is not None else clean if labels is None else labels
    ranks, shifts, predictions = [], [], []
    for rows in chunks(before):
        logits = after[rows]
        predictions.append(logits.argmax(1))
        ranks.append(interest_class_rank(logits, interest[rows]))
        shifts.append((logits - before[rows]).double().norm(dim=1))
    fooled = formal = None
    if surrogates:
        # An ensemble is fooled where every member is.
        conditions = [
            surrogate_conditions(top_classes(one), top_classes(other), labels, target)
            for one, other in surrogates
        ]
        fooled, formal = (torch.stack(each).all(0) for each in zip(*conditions, strict=True))
    columns = {
        "label": labels,
        "target": target,
        "clean_prediction": clean,
        "prediction": torch.cat(predictions),
        "noise_prediction": top_classes(control),
        "rank": torch.cat(ranks),
        "surrogate_fooled": fooled,
        "surrogate_formal": formal,
        "shift": torch.cat(shifts),
        "alignment": _alignments(surrogates[0], victim) if len(surrogates) == 1 else None,
    }
    return {key: None if value is None else value.numpy() for key, value in columns.items()}


def answer_alike(one: Logits, other: Logits) -> bool:
    """Whether these are one model's logits, as those of an ONNX or float16 copy are."""
    first, second = one[:32], other[:32]
    spread = (first - first.mean(1, keepdim=True)).norm()
    return first.shape == second.shape and bool((first - second).norm() < _SAME_ANSWERS * spread)


def _alignments(surrogate: Pair, victim: Pair) -> Tensor:
    def changes(rows: slice) -> tuple[Tensor, Tensor]:
        return surrogate[1][rows] - surrogate[0][rows], victim[1][rows] - victim[0][rows]

    count = len(victim[0])
    if count <= width_of(victim[0]):  # then the logits are smaller than their cross product
        return alignments(*changes(slice(0, count)))
    cross = reduce(add, (cross_product(*changes(rows)) for rows in chunks(victim[0]))) / count
    return torch.cat([alignments(*changes(rows), cross) for rows in chunks(victim[0])])
