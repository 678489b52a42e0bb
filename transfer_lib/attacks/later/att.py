"""Adaptive token tuning: tgr made gentler, and a PatchOut that spares the important patches."""

from dataclasses import dataclass

import torch
from torch import Tensor

from transfer_lib.attacks.components.patchout import PatchOut
from transfer_lib.attacks.later.tgr import ATTENTION, Regulariser, TokenGradients, with_extremes
from transfer_lib.attacks.optimisers.mi import Momentum
from transfer_lib.core.pixels import PER_IMAGE
from transfer_lib.core.resampling import resize
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Schedule, at_least
from transfer_lib.engine.recipe import Method
from transfer_lib.engine.surrogate import Surrogate
from transfer_lib.models.anatomy import vit_blocks

_KEPT_AT_FIRST, _KEPT_RANGE = 0.99, 0.4


@dataclass(frozen=True)
class AdaptiveTokens(TokenGradients):
    attention_scale: float = 0.45
    qkv_scale: float = 0.7
    mlp_scale: float = 0.65
    extremes: float = 0.5
    adaptation: float = 0.01
    truncated: int = 2  # the last blocks, whose attention passes no gradient

    def __post_init__(self) -> None:
        super().__post_init__()
        at_least(self, adaptation=0, truncated=0)

    def regulariser(self) -> Regulariser:
        spreads: dict[str, Tensor] = {}  # by kind, of the gradient in the block after this one

        def spread(gradient: Tensor) -> Tensor:
            """Its length, in proportion to its deviation but for a mean that is nearly zero."""
            axes = tuple(range(1, gradient.ndim))
            length: Tensor = torch.linalg.vector_norm(gradient, dim=axes, keepdim=True)
            return length.float()

        def regularise(kind: str, later: int, gradient: Tensor) -> Tensor:
            gradient = gradient * (
                self.scale(kind) * (kind != ATTENTION or later >= self.truncated)
            )
            now = spread(gradient)
            before = spreads[kind] if later and kind in spreads else now
            ratio = torch.where(before > 0, now / before, 1)
            factor = (self.extremes + self.adaptation * (1 - ratio)).clamp(0, 1)
            gradient = with_extremes(gradient, factor.to(gradient.dtype))
            spreads[kind] = spread(gradient)
            return gradient

        return regularise


@dataclass(frozen=True)
class GuidedPatchOut(PatchOut):
    kept: float = 0.6  # at the last step, of patches of middling importance

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return surrogates

    def prepare(self, batch: Batch) -> None:
        maps = [_importance(each, batch.clean) for each in batch.surrogates]
        batch.memory["patch importance"] = torch.stack(maps).mean(0)

    def chosen(self, rows: int, columns: int, batch: Batch) -> Tensor:
        importance = resize(batch.memory["patch importance"], (rows, columns), "area")
        importance = importance - importance.amin(PER_IMAGE, True)
        rank = importance / importance.amax(PER_IMAGE, True).clamp_min(1e-30)
        at_last, done = self.kept + _KEPT_RANGE * (rank - 0.5), (batch.step + 1) / batch.steps
        chance = _KEPT_AT_FIRST + done * (at_last - _KEPT_AT_FIRST)
        # One patch always stays, or a small image would lose whole steps.
        return ((batch.draws("patches").uniform_like(chance) <= chance) | (rank == 1)).float()


def _importance(surrogate: Surrogate, images: Tensor) -> Tensor:
    """For each pixel, |feature times gradient| of the summed logits, in the last block but one."""
    blocks = vit_blocks(surrogate.model)
    embedding = blocks[0].rpartition("blocks.")[0] + "patch_embed.proj"
    outputs = surrogate(images, [embedding, blocks[-2:][0]])
    (rows, columns), tokens = outputs.features[0].shape[2:], outputs.features[1]
    (gradient,) = torch.autograd.grad(outputs.logits.sum(), tokens)
    patches = (tokens.detach().float() * gradient).abs().sum(2)[:, -rows * columns :]
    return resize(patches.view(-1, 1, rows, columns), (images.shape[2], images.shape[3]))


METHOD = Method(
    id="att",
    name="Adaptive token tuning",
    parts=(AdaptiveTokens(), GuidedPatchOut(), Momentum(), Schedule()),
    section="later",
    paper="Ming et al., NeurIPS 2024",
    needs="a ViT",
    note="Extreme tokens, deviations and patches are each image's own. In TransferAttack, the "
    "patch dropping never runs.",
    erratum="In torchattack, a patch's importance is the signed sum of feature times gradient. The "
    "layer norm that follows makes that sum zero, so it ranks rounding errors. Ours sums sizes.",
)
