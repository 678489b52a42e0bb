"""Dispersion reduction: flatten one layer's output, so that no task has anything to read."""

from dataclasses import dataclass

from torch import Tensor

from transfer_lib.attacks.components._features import AtOneLayer
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Schedule
from transfer_lib.engine.recipe import Method
from transfer_lib.engine.surrogate import Outputs


@dataclass(frozen=True)
class Dispersion(AtOneLayer):
    goal, fixes_features = "untargeted", False

    def __call__(self, outputs: Outputs, batch: Batch) -> Tensor:
        return -outputs.features[0].flatten(1).float().std(1)


METHOD = Method(
    id="dr",
    name="Dispersion reduction",
    parts=(Dispersion(), Schedule(steps=100, least_step=1 / 8)),
    section="5.3",
    paper="Lu et al., CVPR 2020",
    paper_settings={"steps": 1000, "step_size": 1 / 255},
    needs="a feature layer",
    note="The authors' code takes one deviation over the whole batch, and ours one for each image. "
    "The layers of all but VGG are our choice.",
)
