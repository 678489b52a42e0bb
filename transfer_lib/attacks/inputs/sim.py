"""Scale invariance: average the gradient over copies of halving brightness."""

from dataclasses import dataclass

from torch import Tensor

from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import View, at_least, sample_count, within_unit
from transfer_lib.engine.recipe import Method


@dataclass(frozen=True)
class ScaledCopies(View):
    scales: int = sample_count(5, fewest=2)
    centre: float = 0.0

    def __post_init__(self) -> None:
        at_least(self, scales=1)
        within_unit(self, "centre")

    @property
    def copies(self) -> int:
        return self.scales

    def __call__(self, images: Tensor, copy: int, batch: Batch) -> Tensor:
        share = 0.5**copy
        return share * images + (1 - share) * self.centre


METHOD = Method(
    id="sim",
    name="Scale invariance",
    parts=(ScaledCopies(),),
    section="3.1",
    equation="10",
    paper="Lin et al. 2019, arXiv 1908.06281",
    paper_recipe="sim+ni",
    paper_settings={"centre": 0.5},
    note="Copies fade to black; the authors', in [-1, 1], fade to grey, which is centre=0.5.",
    erratum="The survey describes shrinking the image. The method scales pixel values.",
)
