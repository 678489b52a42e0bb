"""Activation attack: make one layer's output look like that of a photo of the target class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from transfer_lib.attacks.components._features import AtOneLayer
from transfer_lib.attacks.inputs._pools import as_pool, drawn_from
from transfer_lib.attacks.optimisers.mi import Momentum
from transfer_lib.core.errors import require
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Schedule, at_least, sample_count
from transfer_lib.engine.recipe import Method
from transfer_lib.engine.surrogate import Outputs
from transfer_lib.models.classifier import Classifier


@dataclass(frozen=True)
class GuideFeatures(AtOneLayer):
    goal = "targeted"

    guides: Any = None  # a labelled image set with photos of every target class
    candidates: int = sample_count(8, fewest=1)

    def __post_init__(self) -> None:
        at_least(self, candidates=1)
        object.__setattr__(self, "guides", as_pool(self.guides))

    def resolve(self, models: Sequence[Classifier], targeted: bool) -> dict[str, Any]:
        require(
            self.guides is not None and self.guides.labels is not None,
            "This method needs photos of the target classes. Pass guides=, a labelled image set.",
        )
        return super().resolve(models, targeted)

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return (self.candidates + 1) / 2 * surrogates

    def prepare(self, batch: Batch) -> None:
        """Of the candidates, each image's guide is the one furthest from it."""
        rows = []
        shares = batch.draws("guides").on_host(lambda rng: rng.random(self.candidates))
        for target, share in zip(batch.host_interest, shares, strict=True):
            matching = (self.guides.labels == target).nonzero()[:, 0]
            require(len(matching), f"guides= has no photo of the target class {target}. Add one.")
            rows.append(matching[(share * len(matching)).astype(int)])
        batch.memory["guide"] = {}
        for each in batch.surrogates:
            best = clean = self.feature(each, batch.clean)
            for candidates in torch.stack(rows).T.tolist():
                new = self.feature(each, drawn_from(self.guides, candidates, batch.clean))
                further = (new - clean).norm(dim=1) >= (best - clean).norm(dim=1)
                best = torch.where(further[:, None], new, best)
            batch.memory["guide"][each] = best

    def __call__(self, outputs: Outputs, batch: Batch) -> Tensor:
        gap = outputs.features[0].flatten(1) - batch.memory["guide"][outputs.surrogate]
        distance: Tensor = gap.norm(dim=1)
        return -distance


METHOD = Method(
    id="aa",
    name="Activation attack",
    parts=(GuideFeatures(), Momentum(), Schedule()),
    section="3.4",
    equation="49",
    paper="Inkawhich et al., CVPR 2019",
    needs="a feature layer",
    note="We could not check the choice of the furthest candidate against the paper.",
    erratum="The name and Eq 49 are Inkawhich et al.'s alone; Rozsa et al.'s method is lots.",
)
