"""Segmenters, and their objective."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from transfer_lib.core.errors import InputError, require
from transfer_lib.core.pixels import Size
from transfer_lib.core.resampling import resize
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Objective
from transfer_lib.engine.randomness import sent
from transfer_lib.engine.surrogate import Outputs
from transfer_lib.modalities.examples import check_classes
from transfer_lib.modalities.job import items_of
from transfer_lib.modalities.models import Proportional
from transfer_lib.models.hubs import Loaded, class_names, preprocessing, pretrained

IGNORED = 255


class Segmenter(Proportional):
    """Gives (N, classes, h, w) logits, at any resolution."""

    kind = "a segmenter"

    def logits(self, inputs: Tensor) -> Tensor:
        output = self.network(inputs)
        maps = output.get("logits", output.get("out")) if isinstance(output, dict) else output
        if not (isinstance(maps, Tensor) and maps.ndim == 4 and 1 < maps.shape[1] <= IGNORED):
            raise InputError(f"{self.name} must return (N, classes, h, w), for 2 to 255 classes.")
        return maps.float()


def read_segmenter(source: str) -> Loaded:
    network = pretrained("AutoModelForSemanticSegmentation", source)
    return network, preprocessing(source) | {"classes": class_names(network)}


def label_map(output: Tensor, sides: Size) -> Tensor:
    return resize(output, sides).argmax(0).to("cpu", torch.uint8)


def nearest(mask: Tensor, sides: Size) -> Tensor:
    return F.interpolate(mask[None, None].float(), sides, mode="nearest-exact")[0, 0].long()


def wanted_map(mask: Tensor, aim: Tensor | int) -> Tensor:
    """An aim is a map, or a class to hide, whose pixels then take the nearest other label."""
    from scipy.ndimage import distance_transform_edt

    if isinstance(aim, Tensor):
        return nearest(aim, (mask.shape[0], mask.shape[1]))
    hidden = (mask == aim).numpy()
    if hidden.all():
        return torch.full_like(mask, int(aim == 0))
    source = distance_transform_edt(hidden, return_distances=False, return_indices=True)
    return torch.from_numpy(np.asarray(mask)[tuple(source)])


def surprise(logits: Tensor, masks: Tensor) -> Tensor:
    """Each pixel's cross-entropy. torch's own has no deterministic kernel for maps on a GPU."""
    logs = resize(logits, (masks.shape[1], masks.shape[2])).log_softmax(1)
    counted = masks != IGNORED
    return -logs.gather(1, (masks * counted)[:, None])[:, 0] * counted


@dataclass(frozen=True)
class PixelLoss(Objective):
    """Away from each mask, or with aims towards the map that they ask for."""

    task = "segmentation"

    def __call__(self, outputs: Outputs, batch: Batch) -> Tensor:
        losses = surprise(outputs.logits, self.maps(outputs, batch)[1]).mean((1, 2))
        return losses if items_of(batch).aims is None else -losses

    def maps(self, outputs: Outputs, batch: Batch) -> tuple[Tensor, Tensor]:
        """The masks, and the maps that the loss is measured from."""
        if "maps" not in batch.memory:
            items, count = items_of(batch), outputs.logits.shape[1]
            hidden = [each for each in items.aims or () if not isinstance(each, Tensor)]
            check_classes(hidden, count, "the surrogate")
            masks = [each.long() for each in items.truths or ()]
            wanted = masks if items.aims is None else [*map(wanted_map, masks, items.aims)]
            both = torch.stack([torch.stack(masks), torch.stack(wanted)])
            require(
                ((both < count) | (both == IGNORED)).all(),
                f"The masks exceed the surrogate's {count} classes. Load them with its classes=.",
            )
            batch.memory["maps"] = sent(both, batch.clean.device)
        masks, wanted = batch.memory["maps"]
        return masks, wanted
