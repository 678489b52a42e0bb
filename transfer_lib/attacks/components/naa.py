"""Neuron attribution: lower each feature's share of the answer, integrated from a black image."""

from dataclasses import dataclass
from functools import partial

import torch.nn.functional as F
from torch import Tensor

from transfer_lib.attacks.components._features import AtOneLayer
from transfer_lib.attacks.optimisers.mi import Momentum
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.objectives import like_probability
from transfer_lib.engine.parts import Schedule, at_least, sample_count
from transfer_lib.engine.recipe import Method
from transfer_lib.engine.surrogate import Outputs


@dataclass(frozen=True)
class NeuronAttribution(AtOneLayer):
    points: int = sample_count(30, fewest=2)
    path_noise: float = 0.1  # the deviation, in pixel units
    negative_weight: float = 1.0

    def __post_init__(self) -> None:
        at_least(self, points=1, path_noise=0, negative_weight=0)

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return (self.points + (self.negative_weight != 1) / 2) * surrogates

    def prepare(self, batch: Batch) -> None:
        clean, draws, found = batch.clean, batch.draws("path"), {}
        for each in batch.surrogates:
            path = (
                (clean + self.path_noise * draws.normal_like(clean)) * (1 - number / self.points)
                for number in range(self.points)
            )
            total = self.summed_gradient(each, path, partial(like_probability, batch=batch), batch)
            # With equal weights, the black image's features only add a constant.
            black = None if self.negative_weight == 1 else self.feature(each, 0 * clean)
            found[each] = F.normalize(total, eps=1e-30), black
        batch.memory["attention"] = found

    def __call__(self, outputs: Outputs, batch: Batch) -> Tensor:
        attention, black = batch.memory["attention"][outputs.surrogate]
        feature = outputs.features[0].flatten(1)
        if black is not None:
            shares = F.leaky_relu((feature - black) * attention, self.negative_weight)
        else:
            shares = feature * attention
        return batch.sign * shares.sum(1)


METHOD = Method(
    id="naa",
    name="Neuron attribution",
    parts=(NeuronAttribution(), Momentum(), Schedule()),
    section="3.4",
    paper="Zhang et al. 2022, arXiv 2204.00008",
    needs="a feature layer",
    note="The path has the image and noise, and not black, as in the authors' code. The layers of "
    "all but Inception, and the targeted form, are our choice.",
)
