"""Image to video: turn each frame's features away from the clean ones, in an image model."""

from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor

from transfer_lib.attacks.components.nrdm import RepresentationDistance
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Schedule, Start
from transfer_lib.engine.recipe import Method
from transfer_lib.engine.surrogate import Outputs
from transfer_lib.modalities.parts import Adam


@dataclass(frozen=True)
class Nudge(Start):
    """The cosine has no gradient at the clean frame."""

    def __call__(self, batch: Batch) -> Tensor:
        return batch.clean + batch.constraint.random_on_edge(batch.draws("start"), batch.clean) / 16


@dataclass(frozen=True)
class FeatureAngle(RepresentationDistance):
    def __call__(self, outputs: Outputs, batch: Batch) -> Tensor:
        clean = batch.memory["clean"][outputs.surrogate]
        return -F.cosine_similarity(outputs.features[0].flatten(1).float(), clean)


METHOD = Method(
    id="i2v",
    name="Image to video",
    parts=(Nudge(), FeatureAngle(), Adam(), Schedule(steps=60, least_step=0.08)),
    section="5.3",
    paper="Wei et al., CVPR 2022",
    needs="a feature layer",
    note="tl.video.attack runs it on each frame, and tl.attack on single images. It starts at "
    "random, eps / 16 away: the authors' 0.01/255 would be lost in bfloat16.",
)
