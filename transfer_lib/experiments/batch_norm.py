"""Is a surrogate better without batch norm, or stopped early? (Benz et al. 2021)"""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import mean

from transfer_lib.attacks.baselines import ifgsm
from transfer_lib.experiments._laboratory import InTheLaboratory, share
from transfer_lib.experiments._study import Measurement


@dataclass(frozen=True)
class BatchNorm(InTheLaboratory):
    eps: float = 6 / 255

    def once(self, seed: int) -> Iterator[Measurement]:
        # One victim of each kind, so that neither surrogate gains by resembling them.
        victims = [
            self.train(seed + 1 + norm, norm=norm, widths=(12, 24, 24, 24))[-1]
            for norm in (False, True)
        ]
        for name, norm in (("with batch norm", True), ("without", False)):
            checkpoints = self.train(seed, norm=norm)
            for epoch in sorted({2**n for n in range(self.epochs.bit_length())} | {self.epochs}):
                surrogate = checkpoints[epoch - 1]
                images = self.attacked(ifgsm.METHOD, surrogate, eps=self.eps, steps=5)
                yield name, epoch, "success", mean(self.fooled(each, images) for each in victims)
                yield name, epoch, "accuracy", share(self.right(surrogate))


EXPERIMENT = BatchNorm()
