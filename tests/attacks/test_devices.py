"""What can be known of the GPU path without a GPU. Meta tensors have a device and no values."""

import pytest
import torch
import torch.nn.functional as F
import torchvision

import transfer_lib as tl
from tests import tiny
from transfer_lib.checking.watching import NOT_DETERMINISTIC, operations_on_meta
from transfer_lib.registry import recipe_for


def test_an_adaptive_pool_as_in_vgg_is_made_deterministic():
    model = torchvision.models.VGG(torch.nn.Conv2d(3, 512, 4, 3), 10, init_weights=False)
    model.classifier = torch.nn.Linear(512 * 49, 10)
    assert not operations_on_meta(recipe_for("fgsm"), [model], {}).names & NOT_DETERMINISTIC


def test_these_checks_catch_a_careless_view():
    class Antialiased(tl.View):
        def __call__(self, images, copy, batch):
            return F.interpolate(images, 24, mode="bilinear", antialias=True)

    class OnTheHost(tl.View):
        def __call__(self, images, copy, batch):
            return images * float(images.max())

    recipe = recipe_for("fgsm")
    assert operations_on_meta(recipe + Antialiased(), [tiny.resnet()], {}).names & NOT_DETERMINISTIC
    with pytest.raises(RuntimeError, match="meta"):
        operations_on_meta(recipe + OnTheHost(), [tiny.resnet()], {})
