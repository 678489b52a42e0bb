"""Representation distortion: push one layer's output as far as it goes. It needs no labels."""

from dataclasses import dataclass

from torch import Tensor

from transfer_lib.attacks.baselines.pgd import RandomStart
from transfer_lib.attacks.components._features import AtOneLayer
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Schedule
from transfer_lib.engine.recipe import Method
from transfer_lib.engine.surrogate import Outputs


@dataclass(frozen=True)
class RepresentationDistance(AtOneLayer):
    goal = "untargeted"

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return surrogates / 2

    def prepare(self, batch: Batch) -> None:
        batch.memory["clean"] = {each: self.feature(each, batch.clean) for each in batch.surrogates}

    def __call__(self, outputs: Outputs, batch: Batch) -> Tensor:
        clean: Tensor = batch.memory["clean"][outputs.surrogate]
        return (outputs.features[0].flatten(1) - clean).square().mean(1)


METHOD = Method(
    id="nrdm",
    name="Representation distortion",
    parts=(RandomStart(), RepresentationDistance(), Schedule(steps=100, least_step=1 / 8)),
    section="3.4",
    paper="Naseer et al. 2018, arXiv 1811.09020",
    needs="a feature layer",
    note="The distance has no gradient at the clean image, so the start is uniform in the ball. "
    "The steps, and the layers of all but VGG, are our choice.",
)
