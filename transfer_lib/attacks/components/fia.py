"""Feature importance: suppress the features that support the class under many random masks."""

from dataclasses import dataclass

from torch import Tensor

from transfer_lib.attacks.components._features import ByImportance
from transfer_lib.attacks.optimisers.mi import Momentum
from transfer_lib.core.errors import require
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Schedule, at_least, sample_count
from transfer_lib.engine.recipe import Method
from transfer_lib.engine.surrogate import Surrogate


@dataclass(frozen=True)
class FeatureImportance(ByImportance):
    masks: int = sample_count(30, fewest=2)
    drop_rate: float = 0.3

    def __post_init__(self) -> None:
        at_least(self, masks=1)
        require(0 <= self.drop_rate < 1, f"drop_rate must be in [0, 1), not {self.drop_rate}.")

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return self.masks * surrogates

    def importance(self, surrogate: Surrogate, batch: Batch) -> Tensor:
        clean, draws = batch.clean, batch.draws("masks")
        masked = (clean * (draws.uniform_like(clean) >= self.drop_rate) for _ in range(self.masks))
        return self.summed_gradient(surrogate, masked, batch.interest_logit, batch)


METHOD = Method(
    id="fia",
    name="Feature importance",
    parts=(FeatureImportance(), Momentum(), Schedule()),
    section="3.4",
    paper="Wang et al. 2021, arXiv 2107.14185",
    needs="a feature layer",
    note="The default layers of ResNets, DenseNets and ViTs are our choice, and so is the targeted "
    "form, which strengthens the features that support the target.",
)
