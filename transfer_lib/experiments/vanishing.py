"""Does a targeted gradient vanish as the target nears? (Li et al., CVPR 2020)"""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from transfer_lib.attacks.losses.logit import Logit
from transfer_lib.attacks.optimisers.mi import Momentum
from transfer_lib.attacks.optimisers.poincare import PoincareDistance
from transfer_lib.core.pixels import PER_IMAGE
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.objectives import log_odds_against
from transfer_lib.engine.parts import Objective
from transfer_lib.engine.recipe import as_recipe
from transfer_lib.engine.surrogate import Outputs
from transfer_lib.evaluation import statistics
from transfer_lib.experiments._study import OnPhotos, Point, Study
from transfer_lib.experiments._watching import WatchGradient


@dataclass(frozen=True)
class ExactCrossEntropy(Objective):
    """The library's own puts a floor under the very length that this experiment measures."""

    def __call__(self, outputs: Outputs, batch: Batch) -> Tensor:
        return -F.softplus(log_odds_against(outputs.logits, batch))


LOSSES = {"cross-entropy": ExactCrossEntropy(), "poincare": PoincareDistance(), "logit": Logit()}


@dataclass(frozen=True)
class Vanishing(OnPhotos):
    steps: int = 20

    def __call__(self, study: Study) -> Iterator[Point]:
        for name, loss in LOSSES.items():
            watch = WatchGradient(_length_and_belief)
            recipe = as_recipe(loss) + Momentum() + watch
            study.attack(
                recipe, target=study.photos.targets, steps=self.steps, step_size=study.eps / 8
            )
            notes = watch.by_step()
            for step, note in notes.items():
                growth = (note[:, 0] / notes[0][:, 0]).clamp_min(1e-37).double().numpy()
                yield Point(name, step, "gradient", statistics.geometric_mean(growth))
                yield Point(name, step, "belief", statistics.mean(note[:, 1].double().numpy()))


def _length_and_belief(gradient: Tensor, batch: Batch) -> Tensor:
    belief = batch.interest_logit(batch.surrogates[0](batch.adversarial).logits.softmax(1))
    return torch.stack([gradient.abs().mean(PER_IMAGE), belief], 1)


EXPERIMENT = Vanishing()
