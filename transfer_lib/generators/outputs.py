"""The ways in which the papers turn a network's output, in (-1, 1), into a perturbation."""

import math
from collections.abc import Callable

import torch.nn.functional as F
from torch import Tensor

from transfer_lib.core.pixels import PER_IMAGE

_NEIGHBOUR = 1 / (2 + math.exp(0.5))  # of a three-point Gaussian with deviation 1


def _image(output: Tensor, clean: Tensor, radius: float) -> Tensor:
    """The output is the adversarial image, clipped to the ball."""
    return ((output + 1) / 2 - clean).clamp(-radius, radius)


def _clipped(output: Tensor, clean: Tensor, radius: float) -> Tensor:
    return output.clamp(-radius, radius)


def _scaled(output: Tensor, clean: Tensor, radius: float) -> Tensor:
    """Each channel shrinks as a whole, by a factor that is a constant to the gradient."""
    largest = output.detach().abs().amax((2, 3), keepdim=True)
    return output * (radius / largest.clamp_min(1e-12)).clamp_max(1)


def _tanh(output: Tensor, clean: Tensor, radius: float) -> Tensor:
    return radius * output


def _length(output: Tensor, clean: Tensor, radius: float) -> Tensor:
    """As long in L2 as a corner of the L-infinity ball."""
    return radius * output * (output.square().mean(PER_IMAGE, keepdim=True) + 1e-12).rsqrt()


OUTPUTS: dict[str, Callable[[Tensor, Tensor, float], Tensor]] = {
    "image": _image,
    "clipped": _clipped,
    "scaled": _scaled,
    "tanh": _tanh,
    "length": _length,
}


def standardised(raw: Tensor, spread: float) -> Tensor:
    """Each channel of each image at one spread, so that tanh never flattens all of its gradient."""
    return spread * F.layer_norm(raw, raw.shape[2:])


def smoothed(maps: Tensor) -> Tensor:
    """A 3 by 3 Gaussian blur with deviation 1."""
    padded, centre = F.pad(maps, (1, 1, 1, 1)), 1 - 2 * _NEIGHBOUR
    rows = centre * padded[:, :, 1:-1] + _NEIGHBOUR * (padded[:, :, :-2] + padded[:, :, 2:])
    return centre * rows[..., 1:-1] + _NEIGHBOUR * (rows[..., :-2] + rows[..., 2:])
