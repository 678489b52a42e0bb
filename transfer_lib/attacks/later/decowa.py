"""Deformation-constrained warping: bend the image, but in a way that keeps it recognisable."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.interpolate import RBFInterpolator
from torch import Tensor

from transfer_lib.attacks.optimisers.mi import Momentum
from transfer_lib.core.resampling import pixel_centres, warped
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.gradient import through
from transfer_lib.engine.parts import Estimator, Gradient, Schedule, at_least, sample_count
from transfer_lib.engine.randomness import sent
from transfer_lib.engine.recipe import Method


@dataclass(frozen=True)
class ConstrainedWarps(Estimator):
    pictorial = True

    warps: int = sample_count(20, fewest=1)
    mesh: int = 3  # control points along each side; those on the border stay
    reach: float = 1.0  # of a control point, in half sides
    warp_rate: float = 0.01 / 32

    def __post_init__(self) -> None:
        at_least(self, warps=1, mesh=3, reach=0, warp_rate=0)

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return steps * (2 * self.warps - 1) * copies * surrogates

    def prepare(self, batch: Batch) -> None:
        batch.memory["spline"] = sent(spline(self.mesh, *batch.clean.shape[2:]), batch.clean.device)

    def __call__(self, point: Tensor, gradient: Gradient, batch: Batch) -> Tensor:
        basis, centres = batch.memory["spline"], pixel_centres(point)

        def bent(images: Tensor, offsets: Tensor) -> Tensor:
            return warped(images, centres + (basis @ offsets).unflatten(1, point.shape[2:]))

        leaf, total = point.detach().requires_grad_(), torch.zeros_like(point)
        shape = point.new_empty(len(point), basis.shape[1], 2)
        for _ in range(self.warps):
            offsets = batch.draws("decowa").uniform_like(shape, -self.reach, self.reach)
            harm = through(gradient, bent(point, offsets.requires_grad_()), offsets)
            gentler = (offsets.detach() - self.warp_rate * harm).clamp(-self.reach, self.reach)
            total += through(gradient, bent(leaf, gentler), leaf)
        return total / self.warps


def spline(mesh: int, height: int, width: int) -> Tensor:
    """How far each pixel follows each inner control point: a spline is linear in them."""
    line = np.linspace(-1, 1, mesh)
    points = np.stack(np.meshgrid(line, line), -1).reshape(-1, 2)
    moves = np.eye(len(points))[:, np.abs(points).max(1) < 1]
    pixels = pixel_centres(torch.empty(0, 0, height, width)).flatten(0, 1).numpy()
    return torch.tensor(RBFInterpolator(points, moves, kernel="thin_plate_spline")(pixels)).float()


METHOD = Method(
    id="decowa",
    name="Deformation-constrained warping",
    parts=(ConstrainedWarps(), Momentum(), Schedule()),
    section="later",
    paper="Lin et al. 2024, arXiv 2402.03951",
    note="Each image has its own warps. TransferAttack fits one to a batch's mean loss, so the "
    "rate is one image's share of 32. A tuned control point stays within its reach.",
)
