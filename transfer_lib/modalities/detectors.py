"""Detectors, and the loss that draws one towards a planned scene."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from transfer_lib.core.errors import InputError, require, unknown
from transfer_lib.engine.randomness import sent
from transfer_lib.modalities.models import Proportional
from transfer_lib.modalities.objects import Objects
from transfer_lib.models.hubs import Loaded, class_names, preprocessing, pretrained

_MOST, _LEAST_SCORE, _OVERLAP = 100, 0.05, 0.6
# DETR's weights: of a box's L1 distance, of its generalised IoU, and of a query with no object.
_L1, _GIOU, _NOTHING = 5.0, 2.0, 0.1


class Detector(Proportional):
    """Gives (N, candidates, 5 + classes): a box, the log-odds of an object, and class logits.

    The network returns `logits` and `pred_boxes` as DETR does, or torchvision's list of results.
    """

    kind = "a detector"

    def __init__(self, network: nn.Module, **facts: Any) -> None:
        super().__init__(network, **facts)
        require(self.classes, f"Give classes=, the name of each class that {self.name} numbers.")
        self.names = tuple(self.classes or ())

    def logits(self, inputs: Tensor) -> Tensor:
        output, count = self.network(inputs), len(self.names)
        if isinstance(output, list):
            return torch.stack([self._padded(each, inputs) for each in output])
        if not (isinstance(output, dict) and {"logits", "pred_boxes"} <= output.keys()):
            raise InputError(f"{self.name} must return a mapping with logits and pred_boxes.")
        scores, (centres, sides) = (
            output["logits"].float(),
            output["pred_boxes"].float().chunk(2, 2),
        )
        width = scores.shape[2]
        require(width - count in (0, 1), f"{self.name} has {width} logits for {count} classes.")
        # One more logit than classes means a softmax with "no object" last, and none a sigmoid.
        classes = scores[..., :count]
        there = classes.logsumexp(2) - scores[..., -1] if width > count else classes.amax(2)
        return torch.cat([centres - sides / 2, centres + sides / 2, there[..., None], classes], 2)

    def _padded(self, found: dict[str, Tensor], inputs: Tensor) -> Tensor:
        sides = inputs.new_tensor(inputs.shape[:1:-1]).repeat(2)
        there = found["scores"].float().logit(1e-6)[:, None] + 20
        classes = 20.0 * F.one_hot(found["labels"], len(self.names))
        rows = torch.cat([found["boxes"] / sides, there, classes], 1)[:_MOST]
        return F.pad(rows, (0, 0, 0, _MOST - len(rows))) - 20 * torch.eye(rows.shape[1])[4].to(rows)

    def objects(self, output: Tensor) -> Objects:
        """What the detector reports of one image."""
        from torchvision.ops import batched_nms

        output = output.detach().cpu()
        best, labels = output[:, 5:].softmax(1).max(1)
        scores, boxes = best * output[:, 4].sigmoid(), output[:, :4].clamp(0, 1)
        kept = batched_nms(boxes, scores, labels, _OVERLAP)[:_MOST]
        kept = kept[scores[kept] >= _LEAST_SCORE]
        return Objects(boxes[kept], tuple(self.names[each] for each in labels[kept]), scores[kept])


def read_detector(source: str) -> Loaded:
    network, facts = pretrained("AutoModelForObjectDetection", source), preprocessing(source)
    for module in list(network.modules()):
        for name, child in module.named_children():
            if type(child).__name__.endswith("FrozenBatchNorm2d"):
                norm = nn.BatchNorm2d(len(child.weight))  # the same sums, in a form that folds
                norm.load_state_dict(child.state_dict(), strict=False)
                setattr(module, name, norm)
    keeps_ratio = isinstance(facts["size"], int)
    return network, facts | {"classes": class_names(network), "keeps_ratio": keeps_ratio}


class Plans:
    """A wanted scene for each image, as padded tensors."""

    def __init__(self, scenes: Sequence[Objects], model: Detector, device: torch.device) -> None:
        number = {name: place for place, name in enumerate(model.names)}
        boxes = torch.zeros(len(scenes), max(*map(len, scenes), 1), 4)
        labels = torch.full(boxes.shape[:2], -1)
        for row, scene in enumerate(scenes):
            for name in set(scene.labels) - number.keys():
                raise unknown(f"class of {model.name}:", name, model.names)
            boxes[row, : len(scene)] = scene.boxes
            labels[row, : len(scene)] = torch.tensor([number[each] for each in scene.labels])
        self.boxes, self.labels = sent(boxes, device), sent(labels.clamp_min(0), device)
        self.real = sent(labels >= 0, device)

    def loss(self, output: Tensor) -> Tensor:
        """DETR's loss for each image. Objects take their best free candidate in turn."""
        found, wanted = output[:, None, :, :4], self.boxes[:, :, None]
        classes = output[..., 5:].log_softmax(2).mT
        surprise = F.softplus(-output[:, None, :, 4]) - classes.gather(
            1, self.labels[..., None].expand(-1, -1, output.shape[1])
        )
        misplaced = _L1 * (found - wanted).abs().sum(3) + _GIOU * (1 - overlaps(found, wanted)[1])
        taken, total = torch.zeros_like(output[..., 4], dtype=torch.bool), output.new_zeros(())
        places = torch.arange(output.shape[1], device=output.device)
        for one in range(self.boxes.shape[1]):
            cost = (misplaced[:, one] - (-surprise[:, one]).exp()).detach()
            best = cost.masked_fill(taken, torch.inf).argmin(1, keepdim=True)
            chosen = (places == best) & self.real[:, one, None]
            total = total + ((surprise[:, one] + misplaced[:, one]) * chosen).sum(1)
            taken = taken | chosen
        return total + _NOTHING * (F.softplus(output[..., 4]) * ~taken).sum(1)


def overlaps(one: Tensor, other: Tensor) -> tuple[Tensor, Tensor]:
    """The IoU and the generalised IoU of boxes that broadcast, which torchvision's do not."""

    def area(low: Tensor, high: Tensor) -> Tensor:
        sides = (high - low).clamp_min(0)
        return sides[..., 0] * sides[..., 1]

    (low, high), (other_low, other_high) = one.chunk(2, -1), other.chunk(2, -1)
    shared = area(low.maximum(other_low), high.minimum(other_high))
    union = area(low, high) + area(other_low, other_high) - shared + 1e-9
    hull = area(low.minimum(other_low), high.maximum(other_high)) + 1e-9
    return shared / union, shared / union - (hull - union) / hull
