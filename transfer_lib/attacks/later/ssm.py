"""Spectrum simulation: imitate other models by reweighting the image's frequencies at random."""

from dataclasses import dataclass

import torch
from torch import Tensor

from transfer_lib.attacks.later._operators import with_spectrum_scaled
from transfer_lib.attacks.optimisers.mi import Momentum
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Schedule, View, at_least, sample_count, within_unit
from transfer_lib.engine.recipe import Method


@dataclass(frozen=True)
class SpectrumChange(View):
    pictorial = True

    spectra: int = sample_count(20, fewest=1)
    rho: float = 0.5  # each frequency is scaled by up to this much either way
    sigma: float = 1.0  # of the noise, in units of eps

    def __post_init__(self) -> None:
        at_least(self, spectra=1, sigma=0)
        within_unit(self, "rho")

    @property
    def copies(self) -> int:
        return self.spectra

    def __call__(self, images: Tensor, copy: int, batch: Batch) -> Tensor:
        draws, ball = batch.draws("ssm"), batch.constraint
        with torch.no_grad():
            noise = ball.per_pixel(self.sigma * ball.eps, images) * draws.normal_like(images)
            factors = draws.uniform_like(images, 1 - self.rho, 1 + self.rho)
            change = with_spectrum_scaled(images + noise, factors) - images
        return images + change


METHOD = Method(
    id="ssm",
    name="Spectrum simulation",
    parts=(SpectrumChange(), Momentum(), Schedule()),
    section="later",
    paper="Long et al. 2022, arXiv 2207.05382",
    note="The gradient is taken at the changed image, not through the change.",
)
