import pytest
import timm
import torch
import torch.nn.functional as F
import torchvision
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import transfer_lib as tl
from tests import tiny
from tests.attacks.by_hand import IMAGES, assert_same, attack, gradient_of, loss_gradient, stepped
from transfer_lib.core.resampling import resize
from transfer_lib.models.convolution import PackedConv2d, can_pack
from transfer_lib.models.tuning import tune


@pytest.mark.skipif(not can_pack(nn.Conv2d(1, 1, 1)), reason="needs oneDNN on x86")
@given(
    channels=st.sampled_from([1, 3, 8]),
    kernel=st.tuples(st.integers(1, 7), st.integers(1, 7)),
    stride=st.sampled_from([(1, 1), (2, 2), (3, 3), (4, 4), (1, 2)]),
    size=st.tuples(st.integers(7, 20), st.integers(7, 20)),
    padded=st.booleans(),
    changed=st.booleans(),
)
def test_a_packed_convolution_has_the_plain_one_s_output_and_gradient(
    channels, kernel, stride, size, padded, changed
):
    with tiny.seeded(0):
        layer = nn.Conv2d(channels, 5, kernel, stride, [padded * (side // 2) for side in kernel])
        inputs = torch.randn(2, channels, *size)
    expected = layer(inputs), gradient_of(lambda x: layer(x).sin(), inputs)
    layer.requires_grad_(False).__class__ = PackedConv2d
    if changed:
        layer.weight.neg_()
        gradient_of(layer, inputs)
        layer.weight.neg_()
        layer.repack()
    found = layer(inputs), gradient_of(lambda x: layer(x).sin(), inputs)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


@given(
    old=st.tuples(st.integers(1, 30), st.integers(1, 30)),
    new=st.tuples(st.integers(2, 30), st.integers(2, 30)),
    mode=st.sampled_from(["bilinear", "bicubic", "area"]),
)
def test_a_resize_by_matrices_is_torch_s(old, new, mode):
    images = tiny.images(1, old)
    expected = F.interpolate(images, new, mode=mode, antialias=mode != "area")
    torch.testing.assert_close(resize(images, new, mode), expected, atol=1e-5, rtol=0)


class Awkward(nn.Module):
    """A convolution with a second reader, a norm that runs twice, and a .view of features."""

    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Conv2d(3, 4, 3), nn.Conv2d(4, 4, 3)
        self.norm, self.shared = nn.BatchNorm2d(4), nn.BatchNorm2d(4)
        self.head = nn.Linear(4 * 28 * 28, tiny.CLASSES)

    def forward(self, images):
        features = self.first(images)
        features = self.shared(self.second(self.shared(self.norm(features) + features)))
        return self.head(features.view(len(images), -1))


NETWORKS = {
    "resnet": tiny.resnet,
    "vit": tiny.vit,
    "awkward": Awkward,
    "efficientnet": lambda: timm.create_model("test_efficientnet"),
    "convnext": lambda: timm.create_model("test_convnext"),
    "mobilenet": torchvision.models.mobilenet_v3_small,
    "weight norm": lambda: nn.Sequential(
        nn.utils.parametrizations.weight_norm(nn.Conv2d(3, 3, 3)), nn.BatchNorm2d(3), tiny.smooth()
    ),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_a_tuned_copy_has_the_model_s_logits_and_gradient(name):
    with tiny.seeded(0):
        model = tl.load_model(tiny.calibrated(NETWORKS[name]()), mean=0.5, std=0.25)
    tuned = tune(model, IMAGES[:1], "float32")
    assert (tuned(IMAGES) - model(IMAGES)).norm() < 1e-3 * model(IMAGES).norm()
    found, expected = (gradient_of(lambda x, f=f: f(x)[:, 0], IMAGES) for f in (tuned, model))
    assert (found - expected).norm() < 0.03 * expected.norm()  # a few ReLUs flip


def test_every_norm_of_a_resnet_is_folded_but_for_a_kept_convolution_s():
    def norms(kept):
        tuned = tune(tl.load_model(tiny.resnet()), IMAGES[:1], "float32", kept)
        return [n for n, m in tuned.model.network.named_modules() if isinstance(m, nn.BatchNorm2d)]

    assert norms([]) == []
    assert norms(["layer2.0.conv1"]) == ["layer2.0.bn1"]


class CastsItsInput(nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, images):
        return self.network(images.half())


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_a_half_model_that_casts_its_own_input_works(precision):
    result = attack("fgsm", CastsItsInput(tiny.smooth().half()), precision=precision)
    assert_same(result, attack("fgsm"), least=0.95)


class Flattens(nn.Module):
    def __init__(self, how):
        super().__init__()
        self.how, self.conv, self.head = how, nn.Conv2d(3, 16, 8, 8), nn.Linear(16, tiny.CLASSES)

    def forward(self, images):
        if self.how == "squeeze":
            return self.head(F.adaptive_avg_pool2d(self.conv(images), 1).squeeze())
        return self.head(self.conv(images).view(-1, 16).view(-1, 16, 16).mean(2))


@pytest.mark.parametrize(
    "make",
    [
        lambda: Flattens("squeeze"),
        lambda: Flattens("view"),
        lambda: nn.DataParallel(tiny.resnet()),
    ],
)
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_unusual_modules_are_attacked_like_any_other(make, precision):
    with tiny.seeded(0):
        model = make()
    expected = stepped(IMAGES, loss_gradient(IMAGES, model))
    assert_same(attack("fgsm", model, precision=precision, batch_size=3), expected, least=0.85)


def test_a_network_outside_the_module_is_refused_before_it_is_changed():
    outside, wrapper = tiny.resnet().train(), nn.Module()
    wrapper.forward = lambda images: outside(images)
    before = outside.bn1.running_mean.clone()
    with pytest.raises(tl.InputError, match="not one of its submodules"):
        attack("mi", wrapper)
    assert torch.equal(outside.bn1.running_mean, before)


def test_a_model_that_couples_its_batch_is_refused():
    with pytest.raises(tl.InputError, match="rest of the batch"):
        attack("mi", nn.Sequential(nn.BatchNorm2d(3, track_running_stats=False), tiny.smooth()))


def test_a_change_to_a_loaded_model_s_weights_is_seen():
    model, photo = tl.load_model("resnet18.a1_in1k"), tl.quick_photos()[:1]
    before, identity = tl.predict(model, photo), model.identity()
    model.network.fc.bias.data += 1
    assert model.identity()["weights"] != identity["weights"]
    torch.testing.assert_close(tl.predict(model, photo), before + 1, atol=1e-4, rtol=0)
