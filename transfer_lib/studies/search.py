"""Attacks on retrieval, and on re-identification with objects for people."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from transfer_lib.modalities.examples import Examples
from transfer_lib.studies._lab import Call, Lab, Study, at_size, views
from transfer_lib.studies._trunks import DINO
from transfer_lib.tasks.retrieval import retrieval

_SOURCES = {"ResNet-18": "resnet18.a1_in1k", "ResNet-50": "resnet50.a1_in1k", "DINOv2": DINO}


@dataclass(frozen=True)
class Search(Study):
    side: int = 112
    strangers: int = 40  # other photos in the gallery
    steps: int = 32
    identities: int = 48  # that the generator trains on
    lessons: int = 250

    def __call__(self, lab: Lab) -> None:
        photos, rng = lab.photos.images, lab.rng("views")
        others = lab.other_photos(self.strangers + self.identities)
        images = torch.cat(
            [at_size(lab.photos, self.side), at_size(others[: self.strangers], self.side)]
        )
        gallery = Examples([*images], range(len(images)))
        queries = Examples([*views(photos, self.side, rng)], range(len(photos)))
        models = [
            retrieval.model(source, size=None, name=name) for name, source in _SOURCES.items()
        ]
        hashers = [retrieval.hashed(each, gallery, seed=seed) for seed, each in enumerate(models)]
        attack: Call = partial(retrieval.attack, data=queries, steps=self.steps, **lab.options)

        hashing = {
            "hag": attack("hag", hashers[0]),
            "nag": attack("nag", hashers[0], noise_radius=16 / 255),
            "nag, no noise": attack(
                "nag", hashers[0], noise_weight=0, steps=2 * self.steps, step_size=0.5 / 255
            ),
        }
        lab.score("hashing", retrieval, hashing, queries, hashers, gallery=gallery)
        matching = {
            f"tma, {each}": attack("tma", models[0], match=each)
            for each in ("descriptor", "histogram")
        }
        lab.score("matching", retrieval, matching, queries, models, gallery=gallery)
        self._show(lab, {"clean": queries, "nag": hashing["nag"]}, hashers[:2], gallery)

        self._reidentify(lab, models, others[self.strangers :].images, images[len(photos) :])

    def _reidentify(self, lab: Lab, models: list[Any], known: Tensor, strangers: Tensor) -> None:
        """Each photo is an identity, and each view of it a camera's."""
        rng, count = lab.rng("cameras"), len(lab.photos)

        def seen(photos: Tensor, times: int) -> Examples:
            images = views(photos.repeat(times, 1, 1, 1), self.side, rng)
            return Examples([*images], [*range(len(photos))] * times)

        options: dict[str, Any] = {
            "lesson_size": 8,
            "rate": 0.01,
            "ranking_weight": 0.5,
        } | lab.options
        trained = retrieval.train(
            "misrank", models[0], seen(known, 3), steps=self.lessons, **options
        )
        queries, enrolled = seen(lab.photos.images, 2), seen(lab.photos.images, 2)
        gallery = Examples(
            [*enrolled.inputs, *strangers],
            [*(enrolled.truths or ()), *range(count, count + len(strangers))],
        )
        made = retrieval.attack("misrank", models[0], queries, trained=trained, **lab.options)
        lab.score(
            "re-identification", retrieval, {"misrank": made}, queries, models, gallery=gallery
        )

    def _show(
        self, lab: Lab, sets: dict[str, Examples], models: list[Any], gallery: Examples
    ) -> None:
        lab.show_images("target", [(sets["nag"].aims or ())[0].image])
        lab.show("sets", [*sets])
        lab.show("models", [each.name for each in models])
        for model in models if lab.sets is None else ():
            judge = retrieval.judge(model, lab.device)
            known = torch.stack([*judge(gallery)])
            for name, data in sets.items():
                best = (known @ judge(data[:1])[0]).argsort(descending=True, stable=True)[:5]
                lab.show_images(
                    f"{name}/{model.name}", [data.inputs[0], *gallery.take(best.tolist()).inputs]
                )


STUDY = Search()
