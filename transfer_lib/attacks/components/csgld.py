"""A Bayesian surrogate: attack samples of the weights, drawn by cyclical Langevin dynamics."""

import math
from dataclasses import dataclass

import torch

from transfer_lib.attacks.components._weights import Snapshots
from transfer_lib.engine.parts import Schedule, at_least
from transfer_lib.engine.recipe import Method
from transfer_lib.training.fine_tuning import FineTuning, classification_loss
from transfer_lib.training.session import Session
from transfer_lib.training.trained import State, grouped


@dataclass(frozen=True)
class PosteriorSamples(Snapshots):
    trained_by = ("csgld",)


@dataclass(frozen=True)
class Langevin(FineTuning):
    epochs: int = 45  # in each cycle
    batch_size: int = 256
    rate: float = 0.1
    cycles: int = 5
    samples_per_cycle: int = 3  # one after each of a cycle's last epochs, which have the noise
    temperature: float = 1.0
    from_scratch: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        at_least(self, cycles=1, samples_per_cycle=1, temperature=0, epochs=self.samples_per_cycle)

    def __call__(self, session: Session) -> State:
        surrogate, optimiser = self.begin(session)
        network, kept = surrogate.model.network, State()
        for layer in network.modules() if self.from_scratch else ():
            if hasattr(layer, "reset_parameters"):
                layer.reset_parameters()  # type: ignore[operator]
        steps = session.steps_per_epoch(self.batch_size)
        for step, batch in enumerate(session.batches(self.cycles * self.epochs, self.batch_size)):
            phase = step % (self.epochs * steps) / (self.epochs * steps)
            rate = optimiser.param_groups[0]["lr"] = self.rate * (1 + math.cos(math.pi * phase)) / 2
            session.descend(optimiser, classification_loss(surrogate, *batch))
            if step // steps % self.epochs < self.epochs - self.samples_per_cycle:
                continue
            spread = math.sqrt(2 * rate * self.temperature / len(session.data))
            for weight in network.parameters():
                weight.data.add_(torch.randn_like(weight), alpha=spread)
            if (step + 1) % steps == 0:
                kept |= grouped(f"{step:08d}", network.state_dict())
        return kept


METHOD = Method(
    id="csgld",
    name="Cyclical Langevin surrogate",
    parts=(PosteriorSamples(), Schedule(steps=50, least_step=1 / 10)),
    training=Langevin(),
    section="3.4",
    paper="Gubri et al. 2022, arXiv 2011.05074",
    fidelity="scaled down",
    note="The paper trains from scratch on all of ImageNet. Our results only fine-tune, on a few "
    "photos and at a low temperature, which approximates it at best.",
)
