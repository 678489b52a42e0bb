"""Vote attack: go round a capsule network's routing, and attack the mean of its votes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from torch import Tensor

from transfer_lib.attacks.baselines.pgd import RandomStart
from transfer_lib.core.errors import require
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Edit, Forward, Schedule
from transfer_lib.engine.recipe import Method
from transfer_lib.models.anatomy import Layers, layers_of_kind
from transfer_lib.models.classifier import Classifier
from transfer_lib.models.unusual import squashed


@dataclass(frozen=True)
class MeanVotes(Edit):
    routing: Layers = None  # by default, each layer with Routing in the name of its class

    def layers(self, model: Classifier) -> Sequence[str]:
        return layers_of_kind(model, "Routing", self.routing, "routing")

    def wrapper(self, model: Classifier, batch: Batch) -> Callable[[str, Forward], Forward]:
        def unrouted(votes: Tensor) -> Tensor:
            require(votes.ndim == 4, "A routing layer takes votes of (N, voters, classes, length).")
            return squashed(votes.mean(1))

        return lambda *_: unrouted


METHOD = Method(
    id="vote",
    name="Vote attack",
    parts=(RandomStart(), MeanVotes(), Schedule(least_step=1 / 4)),
    section="6",
    paper="Gu et al. 2021, arXiv 2102.10055",
    needs="capsules",
    note="The routing must be a layer from votes, (N, voters, classes, length), to capsules. The "
    "model itself turns those into logits.",
)
