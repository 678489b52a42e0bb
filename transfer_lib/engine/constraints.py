"""The ball that a perturbation must stay in, before and after rounding to 8 bits."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar

import torch
from torch import Tensor

from transfer_lib.core.errors import InputError, require, unknown
from transfer_lib.core.pixels import LEVELS, PER_IMAGE, from_levels
from transfer_lib.engine.randomness import Draws

# In 8-bit levels. It absorbs float32's error in k / 255, and is far too small to admit a level.
_SLACK = 1e-4


@dataclass(frozen=True)
class Constraint(ABC):
    eps: float
    norm: ClassVar[str]

    @abstractmethod
    def size(self, delta: Tensor) -> Tensor:
        """Each perturbation's norm, as (N, 1, 1, 1)."""

    @abstractmethod
    def steepest(self, gradient: Tensor) -> Tensor:
        """The step of norm 1 that gains most."""

    @abstractmethod
    def per_pixel(self, length: float, images: Tensor) -> float:
        """The change per value that, made everywhere, has norm `length`."""

    @abstractmethod
    def project(self, images: Tensor, clean: Tensor) -> Tensor:
        """Bring images into the ball around `clean`, and into [0, 1]."""

    @abstractmethod
    def round(self, images: Tensor, clean: Tensor) -> Tensor:
        """Bring images that are in the ball onto the 8-bit grid, without leaving the ball."""

    @abstractmethod
    def random_inside(self, draws: Draws, clean: Tensor) -> Tensor:
        """A perturbation drawn uniformly from the ball."""

    def random_on_edge(self, draws: Draws, clean: Tensor) -> Tensor:
        """A perturbation that spends the whole budget in a random direction."""
        return self.eps * self.steepest(draws.normal_like(clean))

    def admits(self, size: float) -> bool:
        """Whether a perturbation of this norm is in the ball, up to float32's rounding."""
        return size <= self.eps * (1 + 1e-5) + 1e-6


class LInfinity(Constraint):
    norm = "linf"

    def size(self, delta: Tensor) -> Tensor:
        return delta.abs().amax(PER_IMAGE, keepdim=True)

    def steepest(self, gradient: Tensor) -> Tensor:
        return gradient.sign()

    def per_pixel(self, length: float, images: Tensor) -> float:
        return length

    def project(self, images: Tensor, clean: Tensor) -> Tensor:
        return (images - clean).clamp_(-self.eps, self.eps).add_(clean).clamp_(0, 1)

    def round(self, images: Tensor, clean: Tensor) -> Tensor:
        centre, radius = clean * LEVELS, self.eps * LEVELS + _SLACK
        levels = (
            (images * LEVELS).round().clamp((centre - radius).ceil(), (centre + radius).floor())
        )
        return from_levels(levels.to(torch.uint8))

    def random_inside(self, draws: Draws, clean: Tensor) -> Tensor:
        return draws.uniform_like(clean, -self.eps, self.eps)


class L2(Constraint):
    norm = "l2"

    def size(self, delta: Tensor) -> Tensor:
        return delta.square().sum(PER_IMAGE, keepdim=True).sqrt()

    def steepest(self, gradient: Tensor) -> Tensor:
        scaled = normalised(gradient)  # the squares of a faint gradient would underflow
        return scaled / self.size(scaled).clamp_min(1)

    def per_pixel(self, length: float, images: Tensor) -> float:
        return length / math.sqrt(images[0].numel())

    def project(self, images: Tensor, clean: Tensor) -> Tensor:
        delta = images - clean
        shrink = (self.eps / self.size(delta).clamp_min(1e-12)).clamp_max(1)
        return (clean + shrink * delta).clamp_(0, 1)

    def round(self, images: Tensor, clean: Tensor) -> Tensor:
        """Rescale by bisection so that rounding neither lengthens a perturbation nor erases it."""
        centre, delta = clean * LEVELS, (images - clean) * LEVELS
        limit = self.size(delta).clamp_max(self.eps * LEVELS)
        limit = (limit * (1 + 2e-6)).maximum(self.size(centre.round() - centre))
        # Equal values would otherwise all round up at once, and so overshoot or do nothing.
        ramp = torch.arange(delta[0].numel(), device=delta.device).view(delta.shape[1:])
        delta = delta * (1 + 0.01 * (ramp * 0.618034).frac())

        def rounded(scale: Tensor) -> Tensor:
            return torch.addcmul(centre, scale, delta).round_().clamp_(0, LEVELS)

        scale = torch.zeros_like(limit)
        for bit in range(20):
            trial = scale + 8 / 2**bit
            scale = torch.where(self.size(rounded(trial) - centre) <= limit, trial, scale)
        return from_levels(rounded(scale).to(torch.uint8))

    def random_inside(self, draws: Draws, clean: Tensor) -> Tensor:
        radius = draws.uniform_like(clean[:, :1, :1, :1]) ** (1 / clean[0].numel())
        return radius * self.random_on_edge(draws, clean)


def normalised(gradient: Tensor) -> Tensor:
    """Each image's gradient over its mean absolute value. Zero stays zero."""
    return gradient / gradient.abs().mean(PER_IMAGE, keepdim=True).clamp_min(1e-37)


def constraint_for(norm: str, eps: float | str | None, clean: Tensor) -> Constraint:
    """The ball for images like `clean`, or an error if `eps` cannot be meant."""
    kinds: dict[str, type[LInfinity | L2]] = {
        "linf": LInfinity,
        "inf": LInfinity,
        "l2": L2,
        "2": L2,
    }
    if str(norm).lower() not in kinds:
        raise unknown("norm", norm, ["linf", "l2"])
    kind = kinds[str(norm).lower()]
    if eps is None:
        require(kind is LInfinity, "norm='l2' needs eps=. About 10 suits 224 px images.")
        eps = 16 / LEVELS
    try:
        radius = float(Fraction(eps) if isinstance(eps, str) else eps)
    except (TypeError, ValueError, ZeroDivisionError) as error:
        raise InputError(f"eps must be a number such as 16/255, not {eps!r}.") from error
    require(radius >= 0, f"eps must be 0 or more, not {eps}.")
    constraint = kind(radius)
    require(
        constraint.per_pixel(radius, clean) < 1,
        f"eps={eps} would allow any image at all, since pixels are in [0, 1]. "
        f"For 8-bit levels, write {eps}/255.",
    )
    require(
        radius == 0 or radius * LEVELS + _SLACK >= 1,
        f"eps={eps} is less than one 8-bit level, so no stored pixel could change. "
        "The smallest is 1/255.",
    )
    return constraint
