"""Attack several surrogates at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from transfer_lib.core.errors import require
from transfer_lib.engine.objectives import Fusion
from transfer_lib.engine.recipe import Method
from transfer_lib.models.classifier import Classifier


@dataclass(frozen=True)
class Ensemble(Fusion):
    def resolve(self, models: Sequence[Classifier], targeted: bool) -> dict[str, Any]:
        require(len(models) > 1, "ens needs an ensemble. Pass a list of two or more surrogates.")
        return super().resolve(models, targeted)


METHOD = Method(
    id="ens",
    name="Ensemble",
    parts=(Ensemble(),),
    section="3.4",
    paper="Liu et al. 2017, arXiv 1611.02770",
    paper_settings={"fusion": "probability"},
    needs="an ensemble",
    note="Logits are fused by default, after Dong et al. 2018, and the steps are sign steps.",
)
