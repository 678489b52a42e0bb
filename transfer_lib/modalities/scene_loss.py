"""The objective of attacks on detectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch.nn.functional as F
from torch import Tensor

from transfer_lib.core.errors import require, unknown
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Objective
from transfer_lib.engine.surrogate import Outputs
from transfer_lib.modalities.detectors import Plans, overlaps
from transfer_lib.modalities.job import items_of
from transfer_lib.modalities.objects import SAME_PLACE, Objects, Relabel
from transfer_lib.modalities.parts import model_of
from transfer_lib.models.classifier import Classifier

_EFFECTS = ("vanishing", "fabrication", "mislabelling", "any")


@dataclass(frozen=True)
class SceneLoss(Objective):
    """With aims, it draws the detector to them. Without, it has the `effect`."""

    task = "detection"

    effect: str = "vanishing"

    def __post_init__(self) -> None:
        if self.effect not in _EFFECTS:
            raise unknown("effect", self.effect, _EFFECTS)

    def resolve(self, models: Sequence[Classifier], targeted: bool) -> dict[str, Any]:
        require(
            not targeted or self.effect == SceneLoss.effect, "A targeted attack takes no effect=."
        )
        return {}

    def __call__(self, outputs: Outputs, batch: Batch) -> Tensor:
        items, there = items_of(batch), outputs.logits[..., 4]
        if items.aims is None and self.effect in ("vanishing", "fabrication"):
            return -F.softplus(there if self.effect == "vanishing" else -there).sum(1)
        key = f"plans {id(outputs.surrogate)}"
        if key not in batch.memory:
            scenes = list(items.truths or ())
            if items.aims is not None:
                scenes = [*map(planned, scenes, items.aims)]
            elif self.effect == "mislabelling":
                names = model_of(outputs).names
                scenes = [
                    _with_rivals(scene, output, names)
                    for scene, output in zip(scenes, outputs.logits.detach().cpu(), strict=True)
                ]
            batch.memory[key] = Plans(scenes, model_of(outputs), there.device)
        loss: Tensor = batch.memory[key].loss(outputs.logits)
        return loss if items.aims is None and self.effect == "any" else -loss


def planned(scene: Objects, aim: Relabel | Objects) -> Objects:
    """The scene that an aim asks for. A whole plan stands for itself."""
    if isinstance(aim, Objects):
        return aim
    hit = (overlaps(scene.boxes, aim.box)[0] > 0.99).tolist()
    labels = (aim.label if own else label for own, label in zip(hit, scene.labels, strict=True))
    return Objects(scene.boxes, tuple(labels))


def reached(found: Objects, aim: Relabel) -> bool:
    sure = found.sure()
    near = (overlaps(sure.boxes, aim.box)[0] > SAME_PLACE).tolist()
    return any(close and label == aim.label for close, label in zip(near, sure.labels, strict=True))


def _with_rivals(scene: Objects, output: Tensor, names: tuple[str, ...]) -> Objects:
    """Each object under the likeliest class but its own, at the surest candidate on it."""
    require(len(set(names)) > 1, "Mislabelling needs a detector with two classes or more.")
    fits = overlaps(scene.boxes[:, None], output[None, :, :4])[0] * output[:, 4].sigmoid()
    rankings = output[fits.argmax(1), 5:].argsort(dim=1, descending=True, stable=True).tolist()
    rivals = (
        next(names[each] for each in ranking if names[each] != own)
        for ranking, own in zip(rankings, scene.labels, strict=True)
    )
    return Objects(scene.boxes, tuple(rivals))
