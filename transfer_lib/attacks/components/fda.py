"""Feature disruption: at every layer, weaken the channels above the mean and raise the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from transfer_lib.attacks.baselines.pgd import RandomStart
from transfer_lib.attacks.components._features import AtLayers, as_positions
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Schedule
from transfer_lib.engine.recipe import Method
from transfer_lib.engine.surrogate import Outputs
from transfer_lib.models.anatomy import layer_names, relus, skip_blocks, stage_ends
from transfer_lib.models.classifier import Classifier


@dataclass(frozen=True)
class Disruption(AtLayers):
    goal = "untargeted"
    uses_logits = False

    def default_layers(self, model: Classifier) -> Sequence[str]:
        blocks = skip_blocks(model)
        if any(family == "densenet" for family, _ in blocks.values()):
            return stage_ends(model)
        if not blocks:
            return relus(model) or stage_ends(model)
        return [*blocks, *(n for n in layer_names(model) if n.endswith(("global_pool", "avgpool")))]

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return surrogates / 2

    def prepare(self, batch: Batch) -> None:
        batch.memory["above"] = {
            each: [
                (feature >= feature.mean(2, keepdim=True)).to(feature.dtype)
                for feature in map(as_positions, self.clean_features(each, batch))
            ]
            for each in batch.surrogates
        }

    def __call__(self, outputs: Outputs, batch: Batch) -> Tensor:
        pairs = zip(outputs.features, batch.memory["above"][outputs.surrogate], strict=True)
        return torch.stack([_LogRatio.apply(as_positions(f), above) for f, above in pairs]).mean(0)


class _LogRatio(torch.autograd.Function):
    """log(energy below) - log(energy above), with a backward pass that reads the features once."""

    @staticmethod
    def forward(context: Any, feature: Tensor, above: Tensor) -> Tensor:
        high = feature * above
        parts = feature - high, high
        energies = [(each * each).sum((1, 2), dtype=torch.float32) + 1e-12 for each in parts]
        context.save_for_backward(*parts, *energies)
        return (energies[0] / energies[1]).log()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        low, high, *energies = context.saved_tensors
        up, down = ((2 * gradient / each).to(low.dtype)[:, None, None] for each in energies)
        return (low * up).addcmul_(high, down, value=-1), None


METHOD = Method(
    id="fda",
    name="Feature disruption",
    parts=(RandomStart(), Disruption(), Schedule(least_step=1 / 8)),
    section="3.4",
    equation="45",
    paper="Ganeshan et al. 2019, arXiv 1909.04385",
    needs="a feature layer",
    note="Norms are for each image, where the authors' code takes one over the batch.",
    erratum="S in Eq 45 is the set above the mean, not all activations. The method ignores the "
    "class, so it is fia that cures indiscriminate distortion.",
)
