"""Bounds on inputs that are no pixels."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from transfer_lib.core.pixels import PER_IMAGE
from transfer_lib.engine.constraints import L2, LInfinity, normalised
from transfer_lib.engine.randomness import Draws

SAMPLE_LEVELS = 2**15


class Box(LInfinity):
    """Each coordinate moves by eps at most, and may take any value."""

    def project(self, images: Tensor, clean: Tensor) -> Tensor:
        return (images - clean).clamp_(-self.eps, self.eps).add_(clean)

    def round(self, images: Tensor, clean: Tensor) -> Tensor:
        return images


@dataclass(frozen=True)
class Loudness(L2):
    """The perturbation's amplitude is eps times the recording's at most, in 16-bit samples."""

    norm = "snr"

    amplitude: Tensor  # each recording's root mean square

    def size(self, delta: Tensor) -> Tensor:
        return root_mean_square(delta) / self.amplitude

    def steepest(self, gradient: Tensor) -> Tensor:
        scaled = normalised(gradient)
        return scaled / self.size(scaled).clamp_min(1e-12)

    def per_pixel(self, length: float, images: Tensor) -> Any:
        return length * self.amplitude  # one for each recording

    def project(self, images: Tensor, clean: Tensor) -> Tensor:
        delta = images - clean
        shrink = (self.eps / self.size(delta).clamp_min(1e-12)).clamp_max(1)
        return (clean + shrink * delta).clamp_(-1, 1 - 1 / SAMPLE_LEVELS)

    def round(self, images: Tensor, clean: Tensor) -> Tensor:
        return clean + ((images - clean) * SAMPLE_LEVELS).trunc() / SAMPLE_LEVELS

    def random_inside(self, draws: Draws, clean: Tensor) -> Tensor:
        return self.random_on_edge(draws, clean)  # where nearly all of so wide a ball's volume is


def root_mean_square(values: Tensor) -> Tensor:
    return torch.sqrt(values.square().mean(PER_IMAGE, keepdim=True))
