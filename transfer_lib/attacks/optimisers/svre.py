"""Variance-reduced ensembles: an inner walk on single members, each corrected towards the whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from transfer_lib.attacks.optimisers.mi import Momentum
from transfer_lib.core.errors import require
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.constraints import normalised
from transfer_lib.engine.parts import Estimator, Gradient, Schedule, at_least, sample_count
from transfer_lib.engine.recipe import Method
from transfer_lib.models.classifier import Classifier


@dataclass(frozen=True)
class VarianceReduced(Estimator):
    inner_steps: int = sample_count(16, fewest=2)
    inner_decay: float = 1.0

    def __post_init__(self) -> None:
        at_least(self, inner_steps=1, inner_decay=0)

    def resolve(self, models: Sequence[Classifier], targeted: bool) -> dict[str, Any]:
        require(len(models) > 1, "svre needs an ensemble. Pass a list of two or more surrogates.")
        return {}

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        walk = self.inner_steps - 1
        return steps * copies * (walk + min(walk, surrogates))

    def __call__(self, point: Tensor, gradient: Gradient, batch: Batch) -> Tensor:
        whole, members = gradient(point), len(batch.surrogates)
        # The first inner step is at `point` itself, where the correction cancels.
        inner, momentum, walk = point, normalised(whole), self.inner_steps - 1
        anchors = [gradient(point, each) for each in range(members)] if walk >= members else None
        (visits,) = batch.shared_draws("svre").on_host(lambda rng: rng.integers(members, size=walk))
        for member in visits.tolist():
            inner = batch.moved(inner, momentum)
            anchor = anchors[member] if anchors else gradient(point, member)
            corrected = gradient(inner, member) - anchor + whole
            momentum = self.inner_decay * momentum + normalised(corrected)
        return momentum


METHOD = Method(
    id="svre",
    name="Variance-reduced ensemble",
    parts=(VarianceReduced(), Momentum(), Schedule()),
    section="3.2",
    paper="Xiong et al., CVPR 2022",
    needs="an ensemble",
    note="Each member's gradient at the outer point is computed once, not at every visit.",
    erratum="The estimate is not strictly unbiased: under logit fusion, the ensemble's gradient is "
    "not the mean of its members'.",
)
