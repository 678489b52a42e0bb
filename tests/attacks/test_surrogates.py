"""Methods that change the surrogate's backward pass, its exits or its weights."""

import pytest
import timm
import torch
import torch.nn.functional as F
import torchvision

import transfer_lib as tl
from tests import tiny
from tests.attacks.by_hand import (
    EPS,
    IMAGES,
    LABELS,
    PLAIN,
    TARGETS,
    assert_same,
    attack,
    gradient_of,
    loss_gradient,
    stepped,
    with_weights,
)
from transfer_lib.attacks.components.setr import Refinement
from transfer_lib.checking.cases import PHOTOS
from transfer_lib.registry import recipe_for
from transfer_lib.training.trained import loaded


def test_linbp_rescales_each_late_branch_s_linear_gradient_to_the_usual_norm():
    model = tiny.resnet()
    block = model.layer4[1]

    def before(x):
        stem = model.maxpool(model.act1(model.bn1(model.conv1(x))))
        return model.layer4[0](model.layer3(model.layer2(model.layer1(stem))))

    def branch(h, activation):
        return block.bn2(block.conv2(activation(block.bn1(block.conv1(h)))))

    h = before(IMAGES).detach()
    upstream = gradient_of(
        lambda total: F.cross_entropy(model.forward_head(total.relu()), LABELS),
        h + branch(h, F.relu),
    )
    usual, linear = (
        gradient_of(lambda x, f=f: upstream * branch(x, f), h) for f in (F.relu, lambda x: x)
    )
    scale = (usual.flatten(1).norm(dim=1) / linear.flatten(1).norm(dim=1)).view(-1, 1, 1, 1)
    expected = gradient_of(lambda x: (upstream + scale * linear) * before(x), IMAGES)
    result = attack("linbp", model, steps=1, from_layer="layer4.1")
    assert_same(result, stepped(IMAGES, expected), attack("fgsm", model))


def exit_tokens(model, x):
    blocks = model.forward_intermediates(
        x, return_prefix_tokens=True, norm=True, output_fmt="NLC", intermediates_only=True
    )
    return [torch.cat([first, patches], 1) for patches, first in blocks]


def test_se_sums_the_losses_of_every_block_s_class_token():
    model = tiny.vit()

    def score(x):
        return sum(F.cross_entropy(model.head(t[:, 0]), LABELS) for t in exit_tokens(model, x))

    plain = attack("fgsm", model)
    assert_same(attack("se", model, steps=1), stepped(IMAGES, gradient_of(score, IMAGES)), plain)
    assert_same(attack("se", model, steps=1, exits=1), plain)


def test_setr_trains_its_early_exits_and_attacks_through_them():
    model = tiny.vit()
    trained = tl.train("setr", model, tiny.images(16), epochs=20, **PLAIN)
    assert trained.record["losses"][-1] < 0.5 * trained.record["losses"][0]
    refine = [loaded(lambda: Refinement(16), trained.state(n, IMAGES.device)) for n in "21"]

    def score(x):
        *early, last = exit_tokens(model, x)
        tokens = [last[:, 0], *(module(each) for module, each in zip(refine, early, strict=True))]
        return sum(F.cross_entropy(model.head(token), LABELS) for token in tokens)

    result = attack("setr", model, trained=trained, steps=1)
    assert_same(result, stepped(IMAGES, gradient_of(score, IMAGES)), attack("se", model, steps=1))


def without_attention_gradient(model):
    for block in model.blocks:
        block.attn.fused_attn = False
        block.attn.attn_drop.register_forward_hook(lambda _, __, matrix: matrix.detach())
    return model


def test_pna_treats_the_attention_matrix_as_constant_though_attention_is_fused():
    expected = stepped(IMAGES, loss_gradient(IMAGES, without_attention_gradient(tiny.vit())))
    assert_same(attack("pna", tiny.vit(), steps=1), expected, attack("fgsm", tiny.vit()))


def test_patchout_moves_130_of_196_whole_patches_at_each_step():
    change = (
        attack("patchout", patch=2, steps=1, images=IMAGES[..., :28, :28]) != IMAGES[..., :28, :28]
    )
    patches = F.max_pool2d(change.any(1).float(), 2)
    assert patches.sum((1, 2)).tolist() == [130] * 4
    assert not torch.equal(patches[0], patches[1])
    assert_same(attack("patchout", kept=1), attack("ifgsm"), attack("patchout"))


def test_pna_patchout_also_rewards_a_long_perturbation():
    model = without_attention_gradient(tiny.vit())
    first = stepped(IMAGES, loss_gradient(IMAGES, model), EPS / 2)
    reward = 10 * gradient_of(lambda x: (x - IMAGES).flatten(1).norm(dim=1), first)
    expected = stepped(first, loss_gradient(first, model) + reward, EPS / 2)
    result = attack("pna_patchout", tiny.vit(), steps=2, kept=1, length_weight=10)
    assert_same(result, expected, attack("pna", tiny.vit(), steps=2))


def test_lgv_visits_each_snapshot_once():
    model = tiny.resnet()
    settings = {"epochs": 1, "batch_size": 5, "snapshots_per_epoch": 2, "rate": 0.02}
    trained = tl.train("lgv", model, PHOTOS, **settings, **PLAIN)
    first, second = (with_weights(trained, group) for group in trained.groups)

    def walk(*models):
        point = IMAGES
        for each in models:
            point = stepped(point, loss_gradient(point, each), EPS / 2)
        return point

    result = attack("lgv", model, trained=trained, steps=2)
    either = max(walk(first, second), walk(second, first), key=lambda w: tiny.agreement(w, result))
    assert_same(result, either, walk(second, second), least=0.98)


def test_csgld_is_sgd_on_a_restarting_cosine_plus_langevin_noise():
    model, photo = tiny.smooth(), IMAGES[:1].maximum(IMAGES[:1].flip(3))
    settings = {
        "cycles": 2,
        "epochs": 2,
        "samples_per_cycle": 1,
        "rate": 0.01,
        "from_scratch": False,
    }
    cold, warm = (
        tl.train("csgld", model, photo, TARGETS[:1], temperature=t, **settings, **PLAIN)
        for t in (0, 1)
    )
    optimiser = torch.optim.SGD(model.parameters(), 0, momentum=0.9, weight_decay=1e-4)
    for rate in (0.01, 0.005, 0.01, 0.005):
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        F.cross_entropy(model(photo), TARGETS[:1]).backward()
        optimiser.step()
    first, last = cold.groups
    torch.testing.assert_close(cold.state(last, IMAGES.device), dict(model.state_dict()))
    noise = warm.tensors[f"{first}/6.weight"] - cold.tensors[f"{first}/6.weight"]
    assert noise.std() == pytest.approx((2 * 0.005) ** 0.5, rel=0.1)


CNN_METHODS = ["tap", "nrdm", "ilap", "fda", "naa", "ata", "linbp"]
VIT_METHODS = ["tap", "nrdm", "ilap", "fda", "naa", "sgm", "se", "pna"]
ARCHITECTURES = {
    "timm resnet": (lambda: timm.create_model("resnet26", zero_init_last=False), CNN_METHODS),
    "torchvision resnet": (torchvision.models.resnet18, CNN_METHODS),
    "timm densenet": (lambda: timm.models.DenseNet(8, (2, 2, 2, 2)), CNN_METHODS),
    "torchvision densenet": (lambda: torchvision.models.DenseNet(8, (2, 2, 2, 2)), CNN_METHODS),
    "timm vgg": (lambda: timm.models.VGG([8, "M"] * 5, mlp_ratio=0.01), CNN_METHODS),
    "torchvision vgg": (
        lambda: torchvision.models.VGG(
            torchvision.models.vgg.make_layers([8, "M"] * 4 + [512, "M"]), init_weights=False
        ),
        CNN_METHODS,
    ),
    "timm vit": (tiny.vit, VIT_METHODS),
    "torchvision vit": (
        lambda: torchvision.models.VisionTransformer(64, 16, 3, 2, 16, 16),
        VIT_METHODS,
    ),
}


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_each_method_finds_its_layers_or_says_what_it_needs(architecture):
    make, names = ARCHITECTURES[architecture]
    with tiny.seeded(0):
        network = make()
        if architecture == "torchvision vgg":
            network.classifier = torch.nn.Linear(512 * 49, 10)
        if architecture == "torchvision vit":
            for layer in network.modules():  # its head starts at zero
                if isinstance(layer, torch.nn.Linear):
                    torch.nn.init.normal_(layer.weight, std=0.5)
        model = tl.load_model(tiny.calibrated(network, 64), size=64)
    short = {"steps": 2, "step_size": 1 / 255, "labels": tiny.answers(model, IMAGES)}
    plain = attack("ifgsm", model, **short)
    for name in names:
        few = {key: 1 for key, _, _ in recipe_for(name).sample_counts()}
        few |= {"attention_weight": 1e6} if name == "ata" else {}  # untrained maps are faint
        assert not torch.equal(attack(name, model, **short, **few), plain), name
    for name in {*CNN_METHODS, "se", "pna"} - set(names):
        with pytest.raises(tl.InputError, match="needs"):
            attack(name, model, steps=1)
