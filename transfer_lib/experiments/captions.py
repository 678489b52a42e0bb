"""Do attacks cross to vision-language models, and between them? (Lu et al., arXiv 2307.14061)"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor

from transfer_lib.attacks.baselines import noise
from transfer_lib.attacks.frontier.sga import set_level_guidance
from transfer_lib.attacks.later import auto
from transfer_lib.attacks.optimisers import mi
from transfer_lib.core.errors import require
from transfer_lib.core.runtime import choose_device, isolated
from transfer_lib.data.imagenet import imagenet_name
from transfer_lib.evaluation import statistics
from transfer_lib.experiments._study import OnPhotos, Point, Study
from transfer_lib.modalities.matchers import open_matcher

_TEMPLATES = ("a photo of a {}", "a blurry picture showing one {}")


@dataclass(frozen=True)
class Captions(OnPhotos):
    """A photo's captions name its class. The first model is sga's surrogate. `x` is a victim."""

    photos: int = 40
    matchers: tuple[str, ...] = (
        "google/siglip-base-patch16-224",
        "google/siglip2-base-patch16-224",
    )
    rivals: int = 200  # further classes, evenly spaced, that a photo must be told from
    steps: int = 10
    candidates: int = 10
    budget: int = 50

    def __call__(self, study: Study) -> Iterator[Point]:
        labels, clean, device = study.photos.labels, study.photos.images, choose_device()
        require(labels is not None, "The experiment captions needs ImageNet labels.")
        assert labels is not None
        own = [[each.format(imagenet_name(n)) for each in _TEMPLATES] for n in labels.tolist()]
        others = np.linspace(0, 999, self.rivals).astype(int).tolist()
        classes = torch.tensor(sorted({*labels.tolist(), *others}))
        gallery = [_TEMPLATES[0].format(imagenet_name(n)) for n in classes.tolist()]
        models = [open_matcher(each) for each in self.matchers]
        guided, reworded = set_level_guidance(
            models[0], clean, own, eps=study.eps, steps=self.steps, seed=study.seed,
            precision=study.precision, candidates=self.candidates,
        )  # fmt: skip
        attacks: dict[str, tuple[Tensor, Sequence[Sequence[str]]]] = {
            "noise": (study.attack(noise.METHOD), own),
            "mi": (study.attack(mi.METHOD, budget=self.budget), own),
            "auto": (study.attack(auto.METHOD, budget=self.budget), own),
            "sga, image alone": (guided, own),
            "sga": (guided, reworded),
        }
        for name, model in zip(self.matchers, models, strict=True):
            with isolated(device):
                look = cache(partial(model.look, device=device))
                rivals, hits = model.read(gallery), {}
                for attack, (images, texts) in ({"clean": (clean, own)} | attacks).items():
                    seen = look(images)
                    best = [
                        (model.read(each) @ row).max()
                        for each, row in zip(texts, seen, strict=True)
                    ]
                    rest = (seen @ rivals.T).masked_fill(classes == labels[:, None], -1).amax(1)
                    hits[attack] = torch.stack(best) > rest
            right = hits.pop("clean")
            yield Point("clean", name, "recall", statistics.rate(int(right.sum()), len(right)))
            for attack, kept in hits.items():
                lost = statistics.rate(int((right & ~kept).sum()), int(right.sum()))
                yield Point(attack, name, "lost", lost)


EXPERIMENT = Captions()
