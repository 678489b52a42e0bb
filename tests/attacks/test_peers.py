"""Agreement with code that we did not write, on pretrained models and real photos."""

import pytest

import transfer_lib as tl
from benchmarks.agreement import METHODS, agreement


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize(
    ("source", "precision"), [("resnet18.a1_in1k", "float32"), ("resnet50.tv_in1k", "reference")]
)
def test_two_steps_agree_with_torchattacks_on_99_percent_of_pixels(name, source, precision):
    # docs/benchmarks.md says why a tuned ResNet-50 agrees a little less.
    assert agreement(name, tl.load_model(source), tl.quick_photos()[:2], precision) >= 0.99
