"""For each registered method, a small job that it can do."""

from dataclasses import dataclass

import pytest
import torch

import transfer_lib as tl
from tests import tiny
from transfer_lib.engine.recipe import as_recipe

COMPOSITIONS = ["dim+tim+sim+ni", "sgm+vmi+ni", "pgd+dim+fia"]
IDS = [method.id for method in tl.methods()]

every_method = pytest.mark.parametrize("name", IDS + COMPOSITIONS)
every_gradient_method = pytest.mark.parametrize(
    "name", [name for name in IDS + COMPOSITIONS if name != "noise"]
)


@dataclass
class Case:
    name: str
    models: list
    images: torch.Tensor
    labels: torch.Tensor
    options: dict

    def run(self, **changes):
        arguments = {"surrogate": self.models, "images": self.images, "labels": self.labels}
        return tl.attack(self.name, **(arguments | self.options | changes))


def case(name):
    methods = [tl.method(each) for each in name.split("+")]
    needs = {method.needs for method in methods}
    models = [tiny.resnet(), *[tiny.resnet(1)] * ("an ensemble" in needs)]
    options = {"precision": "float32", "check_labels": False, "device": "cpu"}
    for recipe in map(as_recipe, methods):
        options |= {key: max(fewest, 2) for key, _, fewest in recipe.sample_counts()}
        if not recipe.schedule.fixed:
            options["steps"] = 3
    images = tiny.images()
    return Case(name, models, images, tiny.answers(models[0], images), options)
