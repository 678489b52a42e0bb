"""Feature tuning mixup: cfm, with small learned offsets to the features that oppose the attack."""

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from transfer_lib.attacks.later.cfm import BASE, FeatureMixup
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import at_least
from transfer_lib.engine.recipe import Method

_SHORTEST = 1e-7


def _length(features: Tensor) -> Tensor:
    """Of each image's, in (..., images, features)."""
    length: Tensor = torch.linalg.vector_norm(features, dim=-1, keepdim=True)
    return length


class _Offset:
    """One layer's. Gradients wait for the next step, so that all copies meet the same offset."""

    def __init__(self, like: Tensor) -> None:
        self.value, self.length = torch.zeros_like(like), like.new_zeros(len(like), 1)
        self.moved, self.step, self.waiting = False, 0, list[Tensor]()

    def catch_up(self, step: int) -> None:
        if step != self.step and self.waiting:
            self.value -= torch.stack(self.waiting).sum(0)
            self.length, self.moved, self.waiting = _length(self.value), True, []
        self.step = step

    def note(self, scale: Tensor, mixed: list[bool], gradient: Tensor) -> None:
        copies = zip(
            scale, _in_memory_order(gradient).view(len(mixed), *self.value.shape), strict=True
        )
        self.waiting += [a * b for (a, b), meets in zip(copies, mixed, strict=True) if meets]


def _in_memory_order(features: Tensor) -> Tensor:
    """Channels last, as a tuned model keeps them, so that this seldom copies."""
    return (features.movedim(1, -1) if features.ndim == 4 else features).contiguous()


@dataclass(frozen=True)
class FeatureTuning(FeatureMixup):
    survives_folding = False  # an offset's length is measured before the norm

    offset: float = 0.01  # its length, as a share of the features'

    def __post_init__(self) -> None:
        super().__post_init__()
        at_least(self, offset=0)

    def blended(self, output: Tensor, mixed: list[bool], place: str, batch: Batch) -> Tensor:
        ordered = _in_memory_order(output)
        rows = ordered.view(len(mixed), len(batch.clean), -1)
        if f"{place}/offset" not in batch.memory:
            batch.memory[f"{place}/offset"] = _Offset(rows[0].detach())
        offset = batch.memory[f"{place}/offset"]
        offset.catch_up(batch.step)
        if offset.moved or any(mixed):
            scale = self.offset * _length(rows.detach()) / (offset.length + _SHORTEST)
            ordered = torch.addcmul(rows, offset.value, scale).view(ordered.shape).to(output.dtype)
            output = ordered.movedim(-1, 1) if output.ndim == 4 else ordered
            if any(mixed) and output.requires_grad:
                output.register_hook(partial(offset.note, scale, mixed))
        return super().blended(output, mixed, place, batch)


METHOD = Method(
    id="ftm",
    name="Feature tuning mixup",
    parts=(FeatureTuning(), *BASE),
    section="later",
    paper="Liang et al. 2025, arXiv 2411.15553",
    note="Rivals are drawn as for cfm. The offsets learn, as the authors' do; TransferAttack's "
    "stay zero.",
)
