"""Universal GAP: the generator looks at fixed noise, so every image gets the same perturbation."""

from dataclasses import dataclass

from transfer_lib.attacks.generators.gap import GapTraining
from transfer_lib.engine.recipe import Method
from transfer_lib.generators.generated import Generated
from transfer_lib.generators.generator import Blueprint, Generator, Universal


@dataclass(frozen=True)
class UniversalGapTraining(GapTraining):
    def generator(self, blueprint: Blueprint) -> Generator:
        return Universal(self.backbone(), blueprint.size)


class UniversalGap(Generated):
    trained_by, training = ("gap_universal",), UniversalGapTraining


METHOD = Method(
    id="gap_universal",
    name="Universal generative perturbation",
    parts=(UniversalGap(),),
    training=UniversalGapTraining(),
    section="4.1",
    equation="50, 51",
    paper="Poursaeed et al. 2018, arXiv 1712.02328",
    fidelity="scaled down",
    note="The pattern has the size of the training images, and is tiled over larger ones.",
)
