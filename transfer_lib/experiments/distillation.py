"""Does fine-tuning a surrogate on a teacher's answers improve it? (Yang et al., 2206.08316)"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor

from transfer_lib.attacks.baselines import ifgsm
from transfer_lib.experiments._laboratory import InTheLaboratory, share
from transfer_lib.experiments._study import Measurement
from transfer_lib.models.classifier import Classifier

_TEMPERATURE = 4


@dataclass(frozen=True)
class Distillation(InTheLaboratory):
    eps: float = 6 / 255

    def once(self, seed: int) -> Iterator[Measurement]:
        victim = self.train(seed + 1, norm=True, widths=(12, 24, 24, 24))[-1]
        teacher = self.train(seed + 2, norm=True, widths=(16, 24, 32, 32))[-1]
        first, briefly = self.train(seed)[-1], replace(self, epochs=max(self.epochs // 2, 1))

        def unlike_the_teacher(student: Classifier, images: Tensor) -> Tensor:
            with torch.no_grad():
                soft = (teacher(images) / _TEMPERATURE).softmax(1)
            return _TEMPERATURE**2 * F.cross_entropy(student(images) / _TEMPERATURE, soft)

        surrogates = {
            "as trained": first,
            "tuned on labels": briefly.train(seed + 3, start=first)[-1],
            "tuned on a teacher": briefly.train(seed + 3, 0, unlike_the_teacher, first)[-1],
        }
        rates = {}
        for name, surrogate in surrogates.items():
            images = self.attacked(ifgsm.METHOD, surrogate, eps=self.eps, steps=5)
            rates[name] = self.fooled(victim, images)
            yield name, "", "success", rates[name]
            yield name, "", "accuracy", share(self.right(surrogate))
        yield (
            "tuned on a teacher",
            "",
            "gain",
            rates["tuned on a teacher"] - rates["tuned on labels"],
        )


EXPERIMENT = Distillation()
