"""The methods that a test runs over."""

import pytest

import transfer_lib as tl
from transfer_lib.checking.cases import is_generator
from transfer_lib.registry import recipe_for

COMPOSITIONS = ["dim+tim+sim+ni", "sgm+vmi+ni", "pgd+dim+fia"]
IDS = [method.id for method in tl.methods() if not (method.own_call or method.task)]
GENERATORS = [method.id for method in tl.methods() if is_generator(method)]


def having(*goals, but=()):
    def goal(name):
        return next((p.goal for p in recipe_for(name).parts if p.goal != "any"), "any")

    names = [name for name in IDS + COMPOSITIONS if goal(name) in goals and name not in but]
    return pytest.mark.parametrize("name", names)


every_method = having("any", "targeted", "untargeted")
