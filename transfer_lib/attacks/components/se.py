"""Self-ensemble: attack the class token after every block, each through the one head."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn

from transfer_lib.core.errors import require
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.objectives import cross_entropy
from transfer_lib.engine.parts import Objective
from transfer_lib.engine.recipe import Method
from transfer_lib.engine.surrogate import Outputs
from transfer_lib.models.anatomy import vit_blocks, vit_head
from transfer_lib.models.classifier import Classifier
from transfer_lib.models.tuning import mixed_precision


@dataclass(frozen=True)
class SelfEnsemble(Objective):
    uses_logits = False

    exits: int | None = None  # how many of the last blocks; by default, all

    def resolve(self, models: Sequence[Classifier], targeted: bool) -> dict[str, Any]:
        require(self.exits is None or self.exits > 0, f"exits must be 1 or more, not {self.exits}.")
        for model in models:
            vit_head(model)
        return {"exits": [len(self.layers(model)) for model in models]}

    def layers(self, model: Classifier) -> Sequence[str]:
        return vit_blocks(model)[-(self.exits or 0) :]

    def class_token(self, tokens: Tensor, norm: nn.Module, from_last: int, batch: Batch) -> Tensor:
        token: Tensor = norm(tokens[:, 0])
        return token

    def derive(self, outputs: Outputs, batch: Batch) -> Outputs:
        assert outputs.surrogate is not None
        heads = batch.memory.setdefault("heads", {})
        if outputs.surrogate not in heads:
            heads[outputs.surrogate] = vit_head(outputs.surrogate.model)
        norm, head = heads[outputs.surrogate]
        with mixed_precision(batch.clean.device, outputs.surrogate.tuned.dtype):
            logits = [
                head(self.class_token(tokens, norm, from_last, batch)).float()
                for from_last, tokens in enumerate(reversed(outputs.features))
            ]
        return replace(outputs, features=logits)

    def __call__(self, outputs: Outputs, batch: Batch) -> Tensor:
        losses = [cross_entropy(logits, batch) for logits in outputs.features]
        return -batch.sign * torch.stack(losses).sum(0)


METHOD = Method(
    id="se",
    name="Self-ensemble",
    parts=(SelfEnsemble(),),
    section="3.4",
    paper="Naseer et al. 2022, arXiv 2106.04169",
    paper_recipe="se+dim+mi",
    needs="a ViT",
)
