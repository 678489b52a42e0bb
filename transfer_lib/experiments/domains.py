"""Is it regularisation or robustness that suits features to a new task? (Xu et al., 2202.01832)"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from transfer_lib.attacks.baselines import ifgsm
from transfer_lib.data.imageset import ImageSet
from transfer_lib.data.samples import OTHER_TEXTURES, texture_patches
from transfer_lib.experiments._laboratory import InTheLaboratory, share
from transfer_lib.experiments._study import Measurement
from transfer_lib.models.classifier import Classifier
from transfer_lib.models.loading import load_model
from transfer_lib.models.prediction import predict


def weight_decay(strength: float, model: Classifier, images: Tensor) -> Tensor:
    return strength * torch.stack([each.square().sum() for each in model.parameters()]).sum()


def jacobian(strength: float, model: Classifier, images: Tensor) -> Tensor:
    """The squared norm of the logits' Jacobian, estimated along one random direction."""
    logits = model(images := images.detach().requires_grad_())
    (row,) = torch.autograd.grad(logits, images, torch.randn_like(logits), create_graph=True)
    return strength * row.square().sum() / len(images)


@dataclass(frozen=True)
class Domains(InTheLaboratory):
    eps: float = 4 / 255

    def once(self, seed: int) -> Iterator[Measurement]:
        runs: dict[tuple[str, float], dict[str, Any]] = {
            ("plain", 0): {},
            **{("weight decay", s): {"penalty": partial(weight_decay, s)} for s in (1e-3, 1e-2)},
            **{("jacobian", s): {"penalty": partial(jacobian, s)} for s in (1e-3, 1e-2)},
            **{("adversarial", s): {"eps": s / 255} for s in (4, 8)},
        }
        task = [texture_patches(OTHER_TEXTURES, self.patches // 2, each) for each in (False, True)]
        for (name, strength), options in runs.items():
            model = self.train(seed, **options)[-1]
            images = self.attacked(ifgsm.METHOD, model, eps=self.eps, steps=5)
            gain = _refitted_accuracy(model, *task) - share(self.right(model))
            yield name, strength, "robust accuracy", share(self.right(model, images))
            yield name, strength, "relative accuracy", gain


def _refitted_accuracy(model: Classifier, training: ImageSet, held_out: ImageSet) -> float:
    """Of a new last layer on the model's features."""
    assert training.labels is not None
    assert held_out.labels is not None
    trunk = nn.Sequential(*list(model.network.children())[:-1])
    body = load_model(trunk, mean=float(model.mean), std=float(model.std))
    features, unseen, labels = predict(body, training), predict(body, held_out), training.labels
    spread, mean = torch.std_mean(features, 0)
    features, unseen = (
        F.pad((each - mean) / (spread + 1e-6), (0, 1), value=1) for each in (features, unseen)
    )
    head = torch.zeros(features.shape[1], len(OTHER_TEXTURES), requires_grad=True)
    optimiser = torch.optim.LBFGS([head], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        (value := F.cross_entropy(features @ head, labels) + 1e-3 * head.square().sum()).backward()
        return value

    optimiser.step(loss)
    return share((unseen @ head).argmax(1) == held_out.labels)


EXPERIMENT = Domains()
