"""A more Bayesian surrogate: at every step, fresh weights from a Gaussian around flat ones."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import update_bn

from transfer_lib.attacks.components._weights import SampledWeights
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Schedule, at_least, sample_count
from transfer_lib.engine.recipe import Method
from transfer_lib.engine.surrogate import Surrogate
from transfer_lib.training.fine_tuning import FineTuning, classification_loss
from transfer_lib.training.session import Session
from transfer_lib.training.trained import State, grouped


@dataclass(frozen=True)
class GaussianWeights(SampledWeights):
    trained_by = ("bayes",)

    models: int = sample_count(20, fewest=1)
    spread: float = 1.5
    added_variance: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        at_least(self, models=1, spread=0, added_variance=0)

    @property
    def per_step(self) -> int:
        return self.models

    def weights(self, number: int, batch: Batch) -> State:
        device, draws = batch.clean.device, batch.shared_draws("weights")
        state = dict(self.trained.state("mean", device))
        if "deviations" not in batch.memory:
            batch.memory["deviations"] = {
                name: self.spread * (variance + self.added_variance).sqrt()
                for name, variance in self.trained.state("variance", device).items()
            }
        for name, deviation in batch.memory["deviations"].items():
            state[name] = draws.normal_like(deviation[None])[0].mul_(deviation).add_(state[name])
        return state


@dataclass(frozen=True)
class FlatFineTuning(FineTuning):
    epochs: int = 10
    batch_size: int = 1024
    rate: float = 0.05
    weight_decay: float = 5e-4
    flatness: float = 1.0
    probe_length: float = 0.1
    snapshots: int = 300

    def __call__(self, session: Session) -> State:
        at_least(self, snapshots=1, probe_length=1e-6)
        surrogate, optimiser = self.begin(session)
        network = surrogate.model.network
        weights = dict(network.named_parameters())
        mean, scatter = ({k: torch.zeros_like(w) for k, w in weights.items()} for _ in range(2))
        every = math.ceil(self.epochs * session.steps_per_epoch(self.batch_size) / self.snapshots)
        count = 0
        for step, batch in enumerate(session.batches(self.epochs, self.batch_size), 1):
            session.losses.append(self._set_gradients(surrogate, batch))
            optimiser.step()
            if step % every == 0:
                count += 1
                for name, weight in weights.items():  # Welford's running mean and variance
                    before = weight.data - mean[name]
                    mean[name] += before / count
                    scatter[name] += before * (weight.data - mean[name])
        network.load_state_dict(mean, strict=False)
        if self.train_norms:
            update_bn(
                (images for images, _ in session.batches(1, self.batch_size)), surrogate.model
            )
            surrogate.passes += len(session.data) / 2
        variance = {name: (each / count).clamp_min(0) for name, each in scatter.items()}
        return grouped("mean", network.state_dict()) | grouped("variance", variance)

    def _set_gradients(self, surrogate: Surrogate, batch: tuple[Tensor, Tensor]) -> Tensor:
        """The gradient, plus `flatness` times its rate of change along itself."""
        weights = list(surrogate.model.parameters())
        loss = classification_loss(surrogate, *batch)
        here = torch.autograd.grad(loss, weights, materialize_grads=True)
        scale = self.probe_length / nn.utils.get_total_norm(here).clamp_min(1e-12)
        saved = [weight.data for weight in weights]
        for weight, gradient in zip(weights, here, strict=True):
            weight.data = weight.data + scale * gradient
        probed = classification_loss(surrogate, *batch)
        ahead = torch.autograd.grad(probed, weights, materialize_grads=True)
        for weight, values, near, far in zip(weights, saved, here, ahead, strict=True):
            weight.data, weight.grad = values, near.lerp(far, self.flatness / self.probe_length)
        return loss.detach()


METHOD = Method(
    id="bayes",
    name="More Bayesian surrogate",
    parts=(GaussianWeights(), Schedule(steps=50, least_step=1 / 8)),
    training=FlatFineTuning(),
    section="3.3",
    equation="35",
    paper="Li et al. 2023, arXiv 2302.05086",
    fidelity="scaled down",
    note="The paper fine-tunes on all of ImageNet. Our results use a few photos and a far lower "
    "rate.",
    erratum="The two sides of Eq 35 differ for more than one model; the code uses the right-hand "
    "one. The survey omits the fine-tuning.",
)
