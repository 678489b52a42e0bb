"""Does robust training move a model's weakness to low frequencies? (Qian et al., ICCV 2023)"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from scipy.fft import dct
from torch import Tensor

from transfer_lib.core.resampling import resample
from transfer_lib.data.samples import PATCH
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Update
from transfer_lib.experiments._laboratory import InTheLaboratory
from transfer_lib.experiments._study import Measurement

# By the sum of a coefficient's two indices.
BANDS = {"low": (0, 9), "middle": (10, 35), "high": (36, 63)}
MODELS = {"standard": 0, "weakly robust": 4 / 255, "robust": 8 / 255}

_BASIS = torch.tensor(dct(np.eye(PATCH), norm="ortho", axis=0), dtype=torch.float32)


@dataclass(frozen=True)
class OneBand(Update):
    band: str

    def __call__(self, direction: Tensor, batch: Batch) -> Tensor:
        basis, index = _BASIS.to(direction.device), torch.arange(PATCH, device=direction.device)
        (lowest, highest), frequency = BANDS[self.band], index[:, None] + index
        inside = (lowest <= frequency) & (frequency <= highest)
        return resample(inside * resample(direction, basis, basis), basis.T, basis.T)


@dataclass(frozen=True)
class Frequencies(InTheLaboratory):
    eps: float = 1.0  # in L2, since a sign step would leave the band

    def once(self, seed: int) -> Iterator[Measurement]:
        for name, eps in MODELS.items():
            model = self.train(seed, eps)[-1]
            for band in BANDS:
                images = self.attacked(OneBand(band), model, norm="l2", eps=self.eps, steps=5)
                yield name, band, "success", self.fooled(model, images)


EXPERIMENT = Frequencies()
