"""For each registered method, a small job that it can do."""

import json
from dataclasses import dataclass, field

import pytest
import torch

import transfer_lib as tl
from benchmarks.needs import brief_settings, is_generator
from tests import tiny
from transfer_lib.data.imageset import as_image_set
from transfer_lib.engine.recipe import as_recipe
from transfer_lib.registry import recipe_for

COMPOSITIONS = ["dim+tim+sim+ni", "sgm+vmi+ni", "pgd+dim+fia"]
IDS = [method.id for method in tl.methods() if not method.own_call]
GENERATORS = [method.id for method in tl.methods() if is_generator(method)]

# Two photos of each class, so that every method finds guides and something to learn.
PHOTOS = as_image_set(tiny.images(20, seed=3), torch.arange(20) % tiny.CLASSES)

_trained = {}


def having(*goals, but=()):
    def goal(name):
        return next((p.goal for p in recipe_for(name).parts if p.goal != "any"), "any")

    names = [name for name in IDS + COMPOSITIONS if goal(name) in goals and name not in but]
    return pytest.mark.parametrize("name", names)


every_method = having("any", "targeted", "untargeted")
every_gradient_method = having("any", "targeted", "untargeted", but=["noise", *GENERATORS])


def training_settings(method, targeted=False):
    """A targeted generator learns two classes, so that every image has one to be aimed at."""
    aims = is_generator(method) and (targeted or method.goal == "targeted")
    return brief_settings(method) | ({"targets": [0, 1]} if aims else {})


def brief_training(method, model, targeted=False, **changes):
    settings = training_settings(method, targeted) | changes
    options = {"precision": "float32", "device": "cpu", "check_labels": False}
    key = json.dumps([method.id, tl.load_model(model).identity(), settings])
    if key not in _trained:
        _trained[key] = tl.train(method, model, PHOTOS, **options, **settings)
    return _trained[key]


@dataclass
class Case:
    name: str
    models: list
    images: torch.Tensor
    labels: torch.Tensor
    options: dict
    training: dict = field(default_factory=dict)

    def resources(self, surrogate, targeted=False):
        """What the method needs beside its surrogate."""
        found = {"guides": PHOTOS} if "guides" in recipe_for(self.name).settings else {}
        for method in map(tl.method, self.name.split("+")):
            if method.training:
                found["trained"] = brief_training(method, surrogate, targeted, **self.training)
        return found

    def run(self, **changes):
        arguments = {"surrogate": self.models, "images": self.images, "labels": self.labels}
        arguments |= self.options | changes
        if "targeted" in self.goals:
            labels = arguments["labels"]
            if labels is None:
                labels = tl.predict(arguments["surrogate"][0], arguments["images"]).argmax(1)
            others = (
                (labels == 0).long() if self.name in GENERATORS else (labels + 1) % tiny.CLASSES
            )
            arguments.setdefault("target", others)
        targeted = arguments.get("target") is not None and "untargeted" not in self.goals
        resources = self.resources(arguments["surrogate"][0], targeted)
        return tl.attack(self.name, **(resources | arguments))

    @property
    def goals(self):
        return {part.goal for part in recipe_for(self.name).parts}


def case(name):
    methods = [tl.method(each) for each in name.split("+")]
    needs = {method.needs for method in methods}
    models = [tiny.vit() if "a ViT" in needs else tiny.resnet()]
    models += [tiny.resnet(1) for need in needs if need == "an ensemble"]
    options = {"precision": "float32", "check_labels": False, "device": "cpu"}
    for recipe in map(as_recipe, methods):
        options |= {key: 2 for key, _, _ in recipe.sample_counts()}
        if not recipe.schedule.fixed:
            options["steps"] = 3
    images = tiny.images()
    return Case(name, models, images, tiny.answers(models[0], images), options)
