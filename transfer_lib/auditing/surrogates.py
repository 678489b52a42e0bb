"""Public models for an attacker: which to take, and a new head for the user's classes."""

import copy
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from transfer_lib.core.errors import require
from transfer_lib.data.imageset import ImageSet
from transfer_lib.evaluation.judge import Judge, chunks, top_classes, width_of
from transfer_lib.models.classifier import Classifier
from transfer_lib.models.loading import load_model

# A CNN and a transformer: of each, the first that is not the audited model's own architecture.
PUBLIC = (
    ("resnet50.tv_in1k", "efficientnet_b0.ra_in1k", "resnet18.a1_in1k"),
    ("vit_small_patch16_224.augreg_in21k_ft_in1k", "swin_tiny_patch4_window7_224.ms_in1k"),
)
# Ridge regression gives scores from about 0 to 1, which as logits would all be near a tie.
_SHARPNESS = 10


class Headed(nn.Module):
    def __init__(self, body: nn.Module, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.body = body
        self.head = nn.Linear(weight.shape[1], len(weight), device="meta")
        self.head.load_state_dict({"weight": weight, "bias": bias}, assign=True)

    def forward(self, images: Tensor) -> Tensor:
        features = self.body(images)
        logits: Tensor = self.head(getattr(features, "logits", features))
        return logits


def other_backbones(own: Sequence[Classifier]) -> list[Classifier]:
    def is_other(model: Classifier) -> bool:
        return not any(same_architecture(model, each) for each in own)

    return [m for names in PUBLIC for m in islice(filter(is_other, map(load_model, names)), 1)]


def same_architecture(one: Classifier, other: Classifier) -> bool:
    """By the shapes of their weights, which an export or a new head leaves as they are."""
    ours, theirs = (Counter(p.shape for p in m.parameters() if p.ndim > 1) for m in (one, other))
    return (ours & theirs).total() > 0.85 * max(ours.total(), theirs.total())


def kinship(model: Classifier, backbone: Classifier) -> float:
    """The median cosine of their weights: near 1 after fine-tuning, and near 0 for strangers."""
    ours, theirs = ([p.detach() for p in m.parameters() if p.ndim > 1] for m in (model, backbone))
    pairs = [(a, b) for a, b in zip(ours, theirs, strict=False) if a.shape == b.shape]
    cosines = [F.cosine_similarity(a.flatten().float().cpu(), b.flatten(), 0) for a, b in pairs]
    return float(torch.stack(cosines).median()) if 2 * len(pairs) > len(theirs) else 0.0


def knows_the_classes(model: Classifier, sample: ImageSet, width: int, judge: Judge) -> bool:
    if width_of(judge.logits(model, [sample[:1]])[0]) != width:
        return False
    return accuracy(model, sample, judge) > 1 / width + 0.4 * (1 - 1 / width)


def accuracy(model: Classifier, data: ImageSet, judge: Judge) -> float:
    assert data.labels is not None
    return float((top_classes(judge.logits(model, [data])[0]) == data.labels).double().mean())


def with_fitted_head(model: Classifier, data: ImageSet, width: int, judge: Judge) -> Classifier:
    """Ridge regression on frozen features. It needs no tuning, and few photos of each class."""
    assert data.labels is not None
    body = _headless(model)
    (features,), count = judge.logits(_like(model, body, model.name), [data]), len(data)
    wanted = F.one_hot(data.labels, width).double()
    centre = (
        torch.stack([features[rows].double().sum(0) for rows in chunks(features)]).sum(0) / count
    )
    scatter, cross = (
        centre.new_zeros(len(centre), len(centre)),
        centre.new_zeros(len(centre), width),
    )
    for rows in chunks(features):
        centred = features[rows].double() - centre
        scatter += centred.T @ centred
        cross += centred.T @ wanted[rows]
    # Half the mean squared length of a feature, so that their scale does not matter.
    scatter.diagonal().add_(scatter.trace() / (2 * count) + 1e-12)
    weight = _SHARPNESS * torch.linalg.solve(scatter, cross).T
    bias = -weight @ centre  # with no prior, which few photos would let swamp the rare classes
    network = Headed(body, weight.float().contiguous(), bias.float())
    return _like(model, network, f"{model.name} with a fitted head")


def _headless(model: Classifier) -> nn.Module:
    network: Any = copy.deepcopy(model.network)
    if hasattr(network, "reset_classifier"):
        network.reset_classifier(0)
    else:
        linear = [name for name, each in network.named_modules() if isinstance(each, nn.Linear)]
        require(linear, f"{model.name} has no linear head to replace. Choose another surrogate.")
        network.set_submodule(linear[-1], nn.Identity())
    body: nn.Module = network
    return body


def _like(model: Classifier, network: nn.Module, name: str) -> Classifier:
    mean, std = model.mean.flatten().tolist(), model.std.flatten().tolist()
    return Classifier(network, name, mean, std, model.size, model.interpolation, model.from_hub)
