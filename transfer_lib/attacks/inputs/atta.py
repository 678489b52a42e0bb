"""Adversarial transformations: also fool the surrogate behind a network trained to undo attacks."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from transfer_lib.attacks.components.sgm import damped
from transfer_lib.attacks.optimisers.mi import Momentum
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Schedule, View, at_least
from transfer_lib.engine.recipe import Method, as_recipe
from transfer_lib.training.fine_tuning import classification_loss
from transfer_lib.training.session import Session, Training
from transfer_lib.training.trained import State, UsesTraining, grouped, loaded

_NETWORK = "atta"


def transformation_network() -> nn.Sequential:
    """Two convolutions that start as the identity."""
    first, second = nn.Conv2d(3, 3, 3, padding=1), nn.Conv2d(3, 3, 15, padding=7)
    for layer in (first, second):
        nn.init.dirac_(layer.weight)
        nn.init.zeros_(layer.bias)  # type: ignore[arg-type]
    return nn.Sequential(first, nn.LeakyReLU(), second)


@dataclass(frozen=True)
class Transformed(UsesTraining, View):
    trained_by = ("atta",)
    tied_to_surrogate = False

    transformed_weight: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        at_least(self, transformed_weight=0)

    @property
    def copies(self) -> int:
        return 2

    def __call__(self, images: Tensor, copy: int, batch: Batch) -> Tensor:
        if copy == 0:
            return images
        if _NETWORK not in batch.memory:
            state = self.trained.state("network", images.device)
            batch.memory[_NETWORK] = loaded(transformation_network, state)
        return damped(batch.memory[_NETWORK](images), self.transformed_weight)


@dataclass(frozen=True)
class TransformationTraining(Training):
    epochs: int = 10
    rate: float = 3e-5  # each of an output's 675 weights may move this far in a step
    eps: float = 16 / 255
    attack_steps: int = 10
    clean_weight: float = 1.0
    distortion_weight: float = 10.0

    def __call__(self, session: Session) -> State:
        surrogate, network = session.frozen(), transformation_network().to(session.device)
        optimiser = torch.optim.Adam(network.parameters(), self.rate)
        recipe = as_recipe(Transformed()) + Momentum()
        for images, labels in session.batches(self.epochs, self.batch_size):
            attacked = session.attack(
                recipe, surrogate, (images, labels), self.eps, self.attack_steps, atta=network
            )
            undone = network(attacked)
            session.descend(
                optimiser,
                classification_loss(surrogate, undone, labels)
                + self.clean_weight * classification_loss(surrogate, network(images), labels)
                + self.distortion_weight * F.mse_loss(undone, attacked),
            )
        return grouped("network", network.state_dict())


METHOD = Method(
    id="atta",
    name="Adversarial transformations",
    parts=(Transformed(), Momentum(), Schedule()),
    training=TransformationTraining(),
    section="3.1",
    equation="12",
    paper="Wu et al., CVPR 2021",
    note="The attack follows a third-party port. We could not check the training's weights and "
    "rounds against the paper; its optimiser and identity start are our choice.",
    erratum="Eq 12 leaves out the attack's untransformed term. The network is fixed while "
    "attacking.",
)
