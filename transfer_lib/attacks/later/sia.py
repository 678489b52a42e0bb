"""Structure-invariant attack: another random change in each block, with the layout kept."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from transfer_lib.attacks.later._operators import (
    Operator,
    flipped,
    one_by_one,
    rolled,
    uniform_like,
)
from transfer_lib.attacks.optimisers.mi import Momentum
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Schedule, View, at_least, sample_count
from transfer_lib.engine.recipe import Method

_NOISE = 16 / 255
_OPERATORS: list[Operator] = [
    *(partial(rolled, axis) for axis in (2, 3)),
    *(partial(flipped, axes) for axes in ((2,), (3,), (2, 3))),
    lambda block, rng: rng.random() * block,
    lambda block, rng: (block + _NOISE * (2 * uniform_like(block, rng) - 1)).clamp(0, 1),
]


@dataclass(frozen=True)
class BlockChanges(View):
    pictorial = True

    mosaics: int = sample_count(20, fewest=1)
    blocks: int = 3  # along each side

    def __post_init__(self) -> None:
        at_least(self, mosaics=1, blocks=1)

    @property
    def copies(self) -> int:
        return self.mosaics

    def __call__(self, images: Tensor, copy: int, batch: Batch) -> Tensor:
        return one_by_one(self._mosaic, images, batch.draws("sia"))

    def _mosaic(self, image: Tensor, rng: Generator) -> Tensor:
        def lengths(side: int) -> list[int]:
            cuts = 1 + rng.choice(side - 1, min(self.blocks, side) - 1, replace=False)
            return list(map(int, np.diff([0, *sorted(cuts), side])))

        def changed(block: Tensor) -> Tensor:
            return _OPERATORS[rng.integers(len(_OPERATORS))](block, rng)

        heights, widths = map(lengths, image.shape[2:])
        strips = (strip.split(widths, 3) for strip in image.split(heights, 2))
        return torch.cat([torch.cat([*map(changed, blocks)], 3) for blocks in strips], 2)


METHOD = Method(
    id="sia",
    name="Structure-invariant attack",
    parts=(BlockChanges(), Momentum(), Schedule()),
    section="later",
    paper="Wang et al. 2023, arXiv 2309.14700",
    note="It has TransferAttack's seven operators: two rolls, three flips, dimming and noise.",
)
