"""Training the surrogate's own weights further."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from transfer_lib.engine.surrogate import Surrogate
from transfer_lib.training.session import Session, Training


@dataclass(frozen=True)
class FineTuning(Training):
    weight_decay: float = 1e-4
    train_norms: bool = True  # a few hundred photos are too few to give norms new statistics

    def begin(self, session: Session) -> tuple[Surrogate, torch.optim.SGD]:
        surrogate = session.trainable()
        network = surrogate.model.network
        self.set_mode(network)
        return surrogate, torch.optim.SGD(
            network.parameters(), self.rate, momentum=0.9, weight_decay=self.weight_decay
        )

    def set_mode(self, network: nn.Module) -> None:
        # Only the norms: in training mode, some networks return auxiliary outputs too.
        for layer in network.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.train(self.train_norms)


def classification_loss(surrogate: Surrogate, images: Tensor, labels: Tensor) -> Tensor:
    return F.cross_entropy(surrogate(images).logits, labels)
