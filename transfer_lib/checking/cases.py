"""For any method, a small job that it can do."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
from operator import add
from typing import Any

import torch
from torch import Tensor, nn

from transfer_lib.attacking import attack
from transfer_lib.attacks.crosstask.i2v import Nudge
from transfer_lib.checking import specimens
from transfer_lib.core.fingerprint import fingerprint
from transfer_lib.data.imageset import as_image_set
from transfer_lib.engine.recipe import Method, Recipe, as_recipe
from transfer_lib.generators.generated import Generated
from transfer_lib.models.classifier import Classifier
from transfer_lib.models.loading import Model, load_model, load_models
from transfer_lib.models.prediction import predict
from transfer_lib.models.unusual import CapsuleNetwork, SpikingNetwork
from transfer_lib.registry import method as method_named
from transfer_lib.registry import method_ids
from transfer_lib.trainer import train
from transfer_lib.training.trained import Trained

# Two photos of each class, so that every method finds guides and something to learn.
PHOTOS = as_image_set(specimens.images(20, seed=3), torch.arange(20) % specimens.CLASSES)

_BRIEF = {
    "epochs": 1, "batch_size": 10, "rate": 1e-4, "attack_steps": 1, "train_norms": False,
    "cycles": 2, "samples_per_cycle": 1, "from_scratch": False, "temperature": 0,
}  # fmt: skip
_SMALL_GENERATOR = {
    "width": 4, "blocks": 1, "embedding_side": 8, "side": 8, "levels": 2, "depth": 1,
    "generator_steps": 1, "spread": 1.5,
}  # fmt: skip

_MODELS: dict[str, Callable[[], nn.Module]] = {
    "a ViT": specimens.vit,
    "capsules": partial(specimens.unusual, CapsuleNetwork),
    "spikes": partial(specimens.unusual, SpikingNetwork),
}

_trained: dict[str, Trained] = {}


def is_generator(method: Method) -> bool:
    return any(isinstance(part, Generated) for part in method.parts)


def brief_settings(method: Method) -> dict[str, Any]:
    assert method.training is not None
    known = as_recipe(method.training).settings
    brief = _BRIEF | (_SMALL_GENERATOR if is_generator(method) else {})
    if method.id == "cgattack":
        del brief["spread"]
    return {key: value for key, value in brief.items() if key in known}


def training_settings(method: Method, targeted: bool = False) -> dict[str, Any]:
    """A targeted generator learns two classes, so that every image has one to be aimed at."""
    aims = is_generator(method) and (targeted or method.goal == "targeted")
    return brief_settings(method) | ({"targets": [0, 1]} if aims else {})


def brief_training(method: Method, model: Model, targeted: bool = False, **changes: Any) -> Trained:
    settings = training_settings(method, targeted) | changes
    options: dict[str, Any] = {"precision": "float32", "device": "cpu", "check_labels": False}
    code = fingerprint(method.training)
    key = json.dumps([method.id, code, load_model(model).identity(), settings])
    if key not in _trained:
        _trained[key] = train(method, model, PHOTOS, **options, **settings)
    return _trained[key]


@dataclass
class Case:
    methods: Sequence[Method]
    models: list[Any]
    images: Tensor
    labels: Tensor
    options: dict[str, Any]
    training: dict[str, Any] = field(default_factory=dict)

    @property
    def recipe(self) -> Recipe:
        joined: Recipe = reduce(add, map(as_recipe, self.methods))
        return joined

    @property
    def goals(self) -> set[str]:
        return {part.goal for part in self.recipe.parts}

    @cached_property
    def surrogates(self) -> list[Classifier]:
        """The models, run as named ones are: every call meets the tuned copy that the last left."""
        loaded = load_models(self.models)
        for each in loaded:
            each.from_hub = True
        return loaded

    def take_steps(self, count: int) -> None:
        """Unless the method fixes their number."""
        if "steps" in self.options:
            self.options["steps"] = count

    def learn_at(self, rate: float) -> None:
        """Set the rate of whatever learns, before the attack or during it."""
        self.training["rate"] = rate
        if "weight_rate" in self.recipe.settings:
            self.options |= {"weight_rate": rate, "sharpness": rate}

    def take_one_steady_step(self) -> None:
        """Choose settings under which rounding cannot turn the first step around."""
        # Small, since an inner attack's long steps would amplify any rounding.
        self.options["eps"] = 1 / 255
        self.take_steps(1)
        if "base_steps" in self.options:  # its guide is a difference, and must exceed the rounding
            self.options |= {"eps": 16 / 255, "base_steps": 1}
        if self.recipe.every(Nudge):  # so must its start, which is a share of eps
            self.options["eps"] = 64 / 255
        if "probes" in self.options:  # each follows the last one's gradient, and so its rounding
            self.options["radius"] = 0
        if "weight_rate" in self.recipe.settings:  # an untrained model's weights amplify it too
            self.learn_at(1e-9)

    def resources(self, surrogate: Model, targeted: bool = False) -> dict[str, Any]:
        """What the method needs beside its surrogate."""
        found: dict[str, Any] = {"guides": PHOTOS} if "guides" in self.recipe.settings else {}
        for method in self.methods:
            if method.training:
                found["trained"] = brief_training(method, surrogate, targeted, **self.training)
        return found

    def run(self, **changes: Any) -> Tensor:
        arguments: dict[str, Any] = {
            "surrogate": self.surrogates,
            "images": self.images,
            "labels": self.labels,
        }
        arguments |= self.options | changes
        if "targeted" in self.goals:
            labels = arguments["labels"]
            if labels is None:
                labels = predict(arguments["surrogate"][0], arguments["images"]).argmax(1)
            learned = any(map(is_generator, self.methods))
            others = (labels == 0).long() if learned else (labels + 1) % specimens.CLASSES
            arguments.setdefault("target", others)
        targeted = arguments.get("target") is not None and "untargeted" not in self.goals
        resources = self.resources(arguments["surrogate"][0], targeted)
        made: Tensor = attack(self.recipe, **(resources | arguments))
        return made


def case(method: str | Method, blocks: int = 2, /, **settings: Any) -> Case:
    """`blocks` is the depth of each stage of the ResNet, unless the method needs more."""
    methods = list(map(method_named, method_ids(method))) if isinstance(method, str) else [method]
    needs = {each.needs for each in methods}
    # The block that opens a stage does not count as a skip connection.
    resnet = partial(specimens.resnet, blocks=max(blocks, 1 + ("skip connections" in needs)))
    models = [next((make for need, make in _MODELS.items() if need in needs), resnet)()]
    if "an ensemble" in needs:
        models.append(resnet(1))
    options: dict[str, Any] = {"precision": "float32", "check_labels": False, "device": "cpu"}
    for recipe in map(as_recipe, methods):
        options |= {key: 2 for key, _, _ in recipe.sample_counts()}
        if not recipe.schedule.fixed:
            options["steps"] = 3
    images = specimens.images()
    return Case(methods, models, images, specimens.answers(models[0], images), options | settings)
