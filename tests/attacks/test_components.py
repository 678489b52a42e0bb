import pytest
import timm
import torch
import torch.nn.functional as F
import torchvision
from torch import nn

import transfer_lib as tl
from tests import tiny
from tests.attacks.by_hand import (
    IMAGES,
    LABELS,
    MODEL,
    assert_same,
    attack,
    gradient_of,
    loss_gradient,
    seen_by,
    stepped,
    with_damped,
)

FUSIONS = {
    "logit": lambda a, b: F.cross_entropy(0.75 * a + 0.25 * b, LABELS),
    "probability": lambda a, b: F.nll_loss((3 * a.softmax(1) + b.softmax(1)).log(), LABELS),
    "loss": lambda a, b: 3 * F.cross_entropy(a, LABELS) + F.cross_entropy(b, LABELS),
}


@pytest.mark.parametrize("fusion", FUSIONS)
def test_copies_of_one_model_are_that_model(fusion):
    assert_same(attack("ens", [MODEL] * 3, fusion=fusion), attack("ifgsm"))


@pytest.mark.parametrize("fusion", FUSIONS)
def test_each_fusion_follows_its_equation(fusion):
    other = tiny.smooth(1)
    expected = stepped(IMAGES, gradient_of(lambda x: FUSIONS[fusion](MODEL(x), other(x)), IMAGES))
    results = {
        each: attack("ens", [MODEL, other], fusion=each, weights=[3, 1], steps=1)
        for each in FUSIONS
    }
    for baseline in results.keys() - {fusion}:
        assert_same(results[fusion], expected, results[baseline])


def test_a_list_of_surrogates_fuses_logits_for_any_method():
    models = [MODEL, tiny.smooth(1)]
    assert torch.equal(attack("mi", models), attack("ens+mi", models, fusion="logit"))


def test_an_ensemble_needs_two_models_with_the_same_classes():
    with pytest.raises(tl.InputError, match="two or more"):
        attack("ens")
    with pytest.raises(tl.InputError, match="share their classes"):
        attack("ens", [MODEL, tiny.smooth(classes=12)])


@pytest.mark.parametrize(
    ("make", "branches", "gamma"),
    [
        (tiny.resnet, [f"layer{stage}.1.bn2" for stage in (1, 2, 3, 4)], 0.2),
        (tiny.vit, [f"blocks.{n}.{end}" for n in range(3) for end in ("attn", "mlp")], 0.5),
    ],
)
def test_sgm_damps_the_gradient_of_each_branch_and_leaves_the_forward_pass(make, branches, gamma):
    expected = stepped(IMAGES, loss_gradient(IMAGES, with_damped(make(), branches, gamma)))
    result, plain = attack("sgm", make(), steps=1), attack("fgsm", make())
    assert_same(result, expected, plain)
    assert_same(attack("sgm", make(), steps=1, gamma=1), plain)
    assert tl.record_of(result)["resolved"] == {"gamma": [gamma], "branches": [branches]}


def test_sgm_without_skips_is_an_error():
    with pytest.raises(tl.InputError, match="needs skip connections"):
        attack("sgm")


class WithSpare(nn.Module):
    def __init__(self):
        super().__init__()
        self.used, self.spare = tiny.smooth(), nn.ReLU()

    def forward(self, images):
        return self.used(images)


def test_a_layer_that_never_runs_is_an_error():
    with pytest.raises(tl.InputError, match="changed nothing"):
        attack("sgm", WithSpare(), branches="spare")
    with pytest.raises(tl.InputError, match="never runs spare"):
        attack("fia", WithSpare(), layer="spare")


def test_an_edit_behind_fused_attention_is_an_error():
    model = tiny.vit()
    assert model.blocks[0].attn.fused_attn
    with pytest.raises(tl.InputError, match="changed nothing"):
        attack("sgm", model, branches="blocks.*.attn.attn_drop")


def test_an_unknown_layer_lists_the_layers():
    with pytest.raises(tl.InputError, match=r"Did you mean 'layer2'.*layer4\.1\.bn2"):
        attack("fia", tiny.resnet(), layer="layr2")
    with pytest.raises(tl.InputError, match="Pass layer=, one of: 0, 1, 2"):
        attack("fia")


def test_each_member_of_an_ensemble_can_have_its_own_layer():
    models = [tl.load_model(tiny.resnet(), name="cnn"), tl.load_model(tiny.vit(), name="vit")]
    result = attack("fia", models, layer={"cnn": "layer3", "vit": "blocks.1"}, budget=8)
    assert tl.record_of(result)["resolved"] == {"layer": ["layer3", "blocks.1"], "fusion": "loss"}


def importance_of(images):
    return gradient_of(lambda h: MODEL[2:](h)[range(len(h)), LABELS], MODEL[:2](images))


def test_fia_lowers_the_features_that_matter_under_random_masks():
    settings = {"layer": "1", "masks": 3, "steps": 1, "drop_rate": 0.6}
    masked = seen_by("fia", **settings)[:3]
    assert (masked[0][IMAGES > 0] == 0).float().mean() == pytest.approx(0.6, abs=0.02)
    importance = sum(map(importance_of, masked))
    expected = stepped(IMAGES, gradient_of(lambda x: -importance * MODEL[:2](x), IMAGES))
    assert_same(attack("fia", **settings), expected, attack("fia", **settings | {"drop_rate": 0}))


def test_fia_without_dropping_is_the_same_for_any_number_of_masks():
    few, many = (attack("fia", layer="1", masks=masks, drop_rate=0) for masks in (1, 5))
    assert_same(few, many, attack("mi"))


ARCHITECTURES = {
    "timm resnet50": (lambda: timm.create_model("resnet50", zero_init_last=False), "layer2.3"),
    "torchvision resnet18": (torchvision.models.resnet18, "layer2.1"),
    "timm densenet121": (lambda: timm.create_model("densenet121"), "features.denseblock2"),
    "torchvision densenet121": (torchvision.models.densenet121, "features.denseblock2"),
    "timm vit": (tiny.vit, "blocks.0"),
}


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_default_layers_are_found_and_recorded(architecture):
    make, layer = ARCHITECTURES[architecture]
    with tiny.seeded(0):
        model = tiny.calibrated(make())
    result = attack("fia", model, masks=1, steps=1)
    assert tl.record_of(result)["resolved"]["layer"] == [layer]
    assert tiny.agreement(attack("sgm", model, steps=1), attack("fgsm", model)) < 0.95
