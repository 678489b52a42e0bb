"""Translation invariance: blur the gradient, which stands in for attacking shifted copies."""

from dataclasses import dataclass

import torch
from torch import Tensor

from transfer_lib.core.errors import require
from transfer_lib.core.resampling import resample
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Update
from transfer_lib.engine.recipe import Method


@dataclass(frozen=True)
class SmoothGradient(Update):
    kernel_size: int = 15

    def __post_init__(self) -> None:
        require(
            self.kernel_size > 0 and self.kernel_size % 2,
            f"kernel_size must be odd and positive, not {self.kernel_size}.",
        )

    def __call__(self, direction: Tensor, batch: Batch) -> Tensor:
        if "blur" not in batch.memory:
            batch.memory["blur"] = [
                self._blur(side, direction.device) for side in direction.shape[2:]
            ]
        return resample(direction, *batch.memory["blur"])

    def _blur(self, side: int, device: torch.device) -> Tensor:
        """A Gaussian that spans three deviations each way, as a matrix with zero padding."""
        reach = self.kernel_size // 2

        def density(offsets: Tensor) -> Tensor:
            return (-0.5 * (3 * offsets / max(reach, 1)) ** 2).exp() * (offsets.abs() <= reach)

        pixels = torch.arange(side, device=device)
        kernel = density(torch.arange(-reach, reach + 1, device=device))
        return density(pixels[:, None] - pixels) / kernel.sum()


METHOD = Method(
    id="tim",
    name="Translation invariance",
    parts=(SmoothGradient(),),
    section="3.1",
    equation="9",
    paper="Dong et al. 2019, arXiv 1904.02884",
    paper_recipe="dim+tim+mi",
)
