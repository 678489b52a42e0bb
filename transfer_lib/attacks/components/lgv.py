"""Large geometric vicinity: attack weights collected along SGD at a high, constant rate."""

from dataclasses import dataclass

from transfer_lib.attacks.components._weights import Snapshots
from transfer_lib.engine.parts import Schedule, at_least
from transfer_lib.engine.recipe import Method
from transfer_lib.training.fine_tuning import FineTuning, classification_loss
from transfer_lib.training.session import Session
from transfer_lib.training.trained import State, grouped


@dataclass(frozen=True)
class Wandering(FineTuning):
    epochs: int = 10
    batch_size: int = 256
    rate: float = 0.05
    snapshots_per_epoch: int = 4

    def __call__(self, session: Session) -> State:
        at_least(self, snapshots_per_epoch=1)
        surrogate, optimiser = self.begin(session)
        steps, kept = session.steps_per_epoch(self.batch_size), State()
        for step, batch in enumerate(session.batches(self.epochs, self.batch_size), 1):
            session.descend(optimiser, classification_loss(surrogate, *batch))
            if step * self.snapshots_per_epoch % steps < self.snapshots_per_epoch:
                kept |= grouped(f"{step:08d}", surrogate.model.network.state_dict())
        return kept


METHOD = Method(
    id="lgv",
    name="Large geometric vicinity",
    parts=(Snapshots(), Schedule(steps=50, least_step=1 / 10)),
    training=Wandering(),
    section="3.4",
    paper="Gubri et al. 2022, arXiv 2207.13129",
    fidelity="scaled down",
    note="The paper trains on all of ImageNet. Our results use a few photos and a far lower rate.",
)
