"""A small capsule network and a small spiking one. No pretrained one is published for timm."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from transfer_lib.core.resampling import resize

# Each stands in for a spike's derivative, at this distance from the threshold. Each has area 1.
STAND_INS: dict[str, Callable[[Tensor], Tensor]] = {
    "arctan": lambda x: 1 / (1 + (torch.pi * x).square()),
    "sigmoid": lambda x: 4 * (4 * x).sigmoid() * (-4 * x).sigmoid(),
    "triangle": lambda x: (1 - x.abs()).clamp_min(0),
}


def squashed(capsules: Tensor) -> Tensor:
    """The same directions, with lengths below 1."""
    squares = capsules.square().sum(-1, keepdim=True)
    return capsules * (squares + 1e-12).sqrt() / (1 + squares)


class Routing(nn.Module):
    """Sabour et al.'s routing by agreement, from votes (N, voters, classes, length) to capsules."""

    def forward(self, votes: Tensor) -> Tensor:
        agreement = torch.zeros_like(votes[..., :1])
        for _ in range(3):
            capsules = squashed((agreement.softmax(2) * votes).sum(1))
            agreement = agreement + (votes * capsules[:, None]).sum(-1, keepdim=True)
        return capsules


class CapsuleNetwork(nn.Module):
    """It looks at 8 by 8 pixels. Its logits are the logs of its capsules' lengths, scaled."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.primary = nn.Sequential(nn.Conv2d(3, 16, 3), nn.ReLU(), nn.Conv2d(16, 16, 4, 2))
        self.ballots = nn.Parameter(0.3 * torch.randn(8, 8, 8 * classes))
        self.routing, self.head = Routing(), nn.PReLU(init=4)

    def get_classifier(self) -> nn.Module:
        return self.head

    def forward(self, images: Tensor) -> Tensor:
        maps = self.primary(resize(images, (8, 8), "area"))
        voters = squashed(maps.movedim(1, -1).reshape(len(images), 8, 8))
        votes = torch.einsum("nvi,vio->nvo", voters, self.ballots).unflatten(2, (-1, 8))
        lengths = (self.routing(votes).float().square().sum(-1) + 1e-12).log() / 2
        logits: Tensor = self.head(lengths)
        return logits


def spikes(excess: Tensor, stand_in: str, width: float) -> Tensor:
    """1 where the potential exceeds its threshold, with a smooth derivative of that width."""
    with torch.no_grad():
        slope = STAND_INS[stand_in](excess / width) / width
    return (excess > 0).to(excess.dtype) + slope * (excess - excess.detach())


class Spike(nn.Module):
    def forward(self, excess: Tensor) -> Tensor:
        return spikes(excess, "arctan", 1)


class SpikingNetwork(nn.Module):
    """Two layers of leaky integrate-and-fire neurons, which look at 8 by 8 pixels for six ticks."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.first, self.second = nn.Conv2d(3, 16, 3), nn.Linear(16 * 36, 64)
        self.spike, self.head = Spike(), nn.Linear(64, classes)

    def get_classifier(self) -> nn.Module:
        return self.head

    def _fire(self, currents: Any) -> Tensor:
        potential, train = torch.zeros_like(currents[0]), []
        for current in currents:
            potential = 0.8 * potential + current
            train.append(self.spike(potential - 1))
            potential = potential - train[-1].detach()
        return torch.stack(train)

    def forward(self, images: Tensor) -> Tensor:
        current = 3 * self.first(resize(images, (8, 8), "area")).flatten(1)
        rates = self._fire(3 * self.second(self._fire([current] * 6))).mean(0)
        logits: Tensor = self.head(3 * rates)
        return logits
