"""Attack a spiking network through time, with a smooth stand-in for each spike's derivative."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from transfer_lib.attacks.baselines.pgd import RandomStart
from transfer_lib.core.errors import require, unknown
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Edit, Forward, Schedule
from transfer_lib.engine.recipe import Method
from transfer_lib.models.anatomy import Layers, layers_of_kind
from transfer_lib.models.classifier import Classifier
from transfer_lib.models.unusual import STAND_INS, spikes


@dataclass(frozen=True)
class SmoothSpikes(Edit):
    stand_in: str = "arctan"
    width: float = 1.0  # in units of the potential
    spikes: Layers = None  # by default, each layer with Spike in the name of its class

    def __post_init__(self) -> None:
        if self.stand_in not in STAND_INS:
            raise unknown("stand_in", self.stand_in, STAND_INS)
        require(self.width > 0, f"width must be above 0, not {self.width}.")

    def layers(self, model: Classifier) -> Sequence[str]:
        return layers_of_kind(model, "Spike", self.spikes, "spikes")

    def wrapper(self, model: Classifier, batch: Batch) -> Callable[[str, Forward], Forward]:
        return lambda *_: partial(spikes, stand_in=self.stand_in, width=self.width)


METHOD = Method(
    id="spiking",
    name="Attacking the spike",
    parts=(RandomStart(), SmoothSpikes(), Schedule(least_step=1 / 4)),
    section="6",
    paper="Xu et al. 2022, arXiv 2209.03358",
    needs="spikes",
    fidelity="scaled down",
    note="A spike must be a layer from potential minus threshold to 0 or 1. The paper's joint "
    "attack on several families is left out; join adaea for weights that adapt.",
)
