"""Block shuffle and rotation: scramble the layout, so that no one region carries the attack."""

from dataclasses import dataclass
from functools import partial

from torch import Tensor

from transfer_lib.attacks.later._operators import one_by_one, shuffled
from transfer_lib.attacks.optimisers.mi import Momentum
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Schedule, View, at_least, sample_count
from transfer_lib.engine.recipe import Method


@dataclass(frozen=True)
class BlockShuffle(View):
    pictorial = True

    shuffles: int = sample_count(20, fewest=1)
    blocks: int = 3  # along each side
    degrees: float = 24.0

    def __post_init__(self) -> None:
        at_least(self, shuffles=1, blocks=1, degrees=0)

    @property
    def copies(self) -> int:
        return self.shuffles

    def __call__(self, images: Tensor, copy: int, batch: Batch) -> Tensor:
        shuffle = partial(shuffled, self.blocks, self.degrees, 0.5)
        return one_by_one(shuffle, images, batch.draws("bsr"))


METHOD = Method(
    id="bsr",
    name="Block shuffle and rotation",
    parts=(BlockShuffle(), Momentum(), Schedule()),
    section="later",
    paper="Wang et al. 2024, arXiv 2308.10299",
    paper_settings={"blocks": 2},
    note="The defaults, and rotating whole strips, are TransferAttack's.",
)
