"""Each method that a peer has: we agree with it, or docs/peers.md says how it differs."""

from unittest.mock import patch

import pytest
import timm
import torch
import torchattack
import torchattacks
import torchvision

import transfer_lib as tl
from tests import tiny
from tests.attacks.by_hand import (
    EPS,
    IMAGES,
    LABELS,
    assert_same,
    attack,
    gradient_of,
    stepped,
    with_weights,
)
from transfer_lib.checking.cases import brief_training

STEPS = {"eps": EPS, "steps": 3, "alpha": EPS / 3}


def first(name, model=None, labels=LABELS, **options):
    return getattr(torchattacks, name)(model or tiny.smooth(), **STEPS | options)(IMAGES, labels)


def second(name, model=None, images=IMAGES, labels=LABELS, **options):
    options = STEPS | options | {"device": torch.device("cpu")}
    return getattr(torchattack, name)(model or tiny.smooth(), **options)(images, labels).detach()


def ours(name, *arguments, **options):
    return attack(name, *arguments, **{"steps": 3, "step_size": EPS / 3} | options)


@pytest.fixture(autouse=True)
def same_noise(monkeypatch):
    """Every library draws its uniform noise in place. Give them all one pattern."""
    pattern, draw = tiny.images(1, seed=8)[0].mul(97).frac(), torch.Tensor.uniform_

    def fill(values, low=0, high=1, **options):
        if values.shape[-3:] != pattern.shape:
            return draw(values, low, high, **options)
        return values.copy_(low + (high - low) * pattern)

    monkeypatch.setattr(torch.Tensor, "uniform_", fill)
    with tiny.seeded(0):
        yield


@pytest.mark.parametrize(
    ("recipe", "settings", "peer", "name", "options"),
    [
        ("pgd", {}, first, "PGD", {}),
        ("tim+mi", {}, first, "TIFGSM", {"decay": 1, "diversity_prob": 0}),
        ("sim+ni", {}, first, "SINIFGSM", {}),
        ("vmi", {"neighbours": 2}, first, "VMIFGSM", {"N": 2}),
        ("vni", {"neighbours": 2}, first, "VNIFGSM", {"N": 2}),
        ("pgd", {}, second, "PGD", {}),
        ("mi", {}, second, "MIFGSM", {}),
        ("gra", {"neighbours": 2, "attenuation": 1}, second, "GRA", {"num_neighbors": 2, "eta": 1}),
        ("mig", {"points": 1}, second, "MIG", {"s_factor": 1, "targeted": True}),
        ("vmi", {"neighbours": 2}, second, "VMIFGSM", {"n": 2}),
        ("vni", {"neighbours": 2}, second, "VNIFGSM", {"n": 2}),
    ],
)
def test_we_agree(recipe, settings, peer, name, options):
    assert_same(ours(recipe, **settings), peer(name, **options), ours("ifgsm"), least=0.99)


def test_lgv_agrees_in_one_of_its_orders():
    trained = brief_training(tl.method("lgv"), tiny.resnet(), rate=0.003)
    peers = []
    for groups in (trained.groups, trained.groups[::-1]):
        peer = torchattacks.LGV(
            tiny.resnet(),
            None,
            verbose=False,
            attack_class=torchattacks.BIM,
            **STEPS | {"steps": 2},
        )
        peer.order = None
        peer.load_models([with_weights(trained, group) for group in groups])
        peers.append(peer(IMAGES, LABELS))
    result = ours("lgv", tiny.resnet(), trained=trained, steps=2)
    worse, better = sorted(tiny.agreement(result, each) for each in peers)
    assert worse < 0.98 < better


def test_admix_agrees_when_an_image_is_its_own_partner_as_at_batch_size_one():
    one = {"images": IMAGES[:1], "labels": LABELS[:1], "steps": 1}
    expected = second("Admix", num_classes=tiny.CLASSES, **one)
    assert_same(ours("admix", pool=IMAGES[:1], **one), expected, ours("ifgsm", **one))


def test_sgm_agrees_on_torchvision_but_its_damping_never_reaches_timm():
    model = tiny.calibrated(torchvision.models.resnet18(num_classes=tiny.CLASSES))
    result, plain = (ours(name, model, steps=1) for name in ("sgm", "ifgsm"))
    with pytest.warns(FutureWarning, match="backward hook"):
        peer, *on_timm = (
            second("SGM", each, hook_cfg="resnet18", gamma=gamma, steps=1)
            for each, gamma in ((model, 0.2), (tiny.resnet(), 0.2), (tiny.resnet(), 1))
        )
    assert_same(result, peer, plain, least=0.99)
    assert torch.equal(*on_timm)


@pytest.mark.filterwarnings("ignore:.*backward hook")
@pytest.mark.parametrize("fused", [False, True])
def test_pna_agrees_unless_fused_attention_skips_the_peer_s_hook(fused):
    model = timm.create_model(
        "vit_tiny_patch16_224", img_size=32, embed_dim=12, num_classes=tiny.CLASSES
    ).eval()
    for block in model.blocks:
        block.attn.fused_attn = fused
        torch.nn.init.normal_(block.attn.qkv.weight, std=0.5)
    same, other = (ours(name, model) for name in ("pna+mi", "mi")[:: -1 if fused else 1])
    peer = second("PNAPatchOut", model, hook_cfg="vit_base_patch16_224", pna_patchout=False)
    assert_same(same, peer, other, least=0.99)
    assert torch.initial_seed() == 2  # it reseeds the global generator with the step's number


@pytest.mark.parametrize("peer", [first, second])
def test_both_peers_dim_only_shrinks(peer):
    seen, model = [], tiny.smooth()
    model.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].detach()))
    peer("DIFGSM", model, diversity_prob=1, resize_rate=0.5)
    assert seen[-1].shape == IMAGES.shape
    assert (seen[-1] == 0).all(0).all(0).any(), "no padding inside the frame"
    assert (seen[-1][..., -1] == 0).all()  # and never an offset that reaches the far edge


@pytest.mark.parametrize("name", ["TIFGSM", "SINIFGSM"])
def test_torchattack_keeps_no_momentum(name):
    # The second step's gradient is reversed. With momentum, the attack would go on regardless.
    model, copies = tiny.linear(), 3 if name == "SINIFGSM" else 1
    signs = iter([1] * copies + [-1] * copies)
    model.register_full_backward_hook(lambda _, inputs, __: (next(signs) * inputs[0],))
    there_and_back = second(name, model, steps=2, alpha=1 / 255, decay=5)
    assert tiny.agreement(there_and_back, IMAGES) > 0.8


def test_torchattack_s_ni_is_not_that_of_torchattacks_and_us():
    assert_same(ours("ni"), first("NIFGSM"), second("NIFGSM"))


def test_torchattack_s_gra_shortens_every_step_and_its_mig_helps_the_label():
    peer = second("GRA", num_neighbors=2, eta=0.5)
    assert (peer - IMAGES).abs().max() == pytest.approx(EPS / 3 * 1.75, abs=1e-6)
    assert (ours("gra", neighbours=2, attenuation=0.5) - IMAGES).abs().max() > 0.99 * EPS

    def belief(images):
        return tiny.smooth()(images).softmax(1)[range(4), LABELS].mean()

    assert belief(second("MIG", s_factor=4)) > belief(IMAGES) > belief(ours("mig", points=4))


def test_torchattack_s_mig_weighs_each_point_by_its_distance_from_black():
    def beliefs(x):
        return sum(tiny.smooth()(x * n / 4).softmax(1)[range(4), LABELS] for n in range(1, 5))

    expected = stepped(IMAGES, -IMAGES * gradient_of(beliefs, IMAGES), EPS / 3)
    peer = second("MIG", s_factor=4, targeted=True, steps=1)
    assert_same(peer, expected, ours("mig", points=4, steps=1))


def test_torchattack_s_fia_weighs_by_the_probability_where_the_authors_use_the_logit():
    peer = second("FIA", feature_layer_cfg="1", num_ens=1, drop_rate=0)
    by_probability = ours("naa", layer="1", points=1, path_noise=0)
    assert_same(by_probability, peer, ours("fia", layer="1", masks=1, drop_rate=0))


def test_torchattack_s_naa_has_the_other_end_of_the_path_and_no_noise():
    def agreement(points):
        peer = second("NAA", feature_layer_cfg="1", num_ens=points)
        return tiny.agreement(ours("naa", layer="1", points=points, path_noise=0), peer)

    assert agreement(1) < 0.9 < 0.97 < agreement(100)


def test_torchattack_s_fda_splits_at_the_spatial_mean():
    model = torch.nn.Sequential(torch.nn.Conv2d(3, 2, 1), torch.nn.ReLU(), torch.nn.Flatten())
    for each in model.parameters():
        each.data.fill_(0.25)
    peer = second("FDA", model, random_start=False, steps=1)
    brightness = IMAGES.sum(1, keepdim=True)
    towards_mean = (brightness.mean((2, 3), keepdim=True) - brightness).sign()
    assert_same(peer, (IMAGES + EPS / 3 * towards_mean).clamp(0, 1))


def test_torchattack_s_ssp_is_nrdm_on_a_vgg_of_its_own():
    model = tiny.smooth()
    with (
        patch("torchvision.models.vgg16") as vgg,
        patch("torch.randn_like", lambda x, **_: x.clone().uniform_(-EPS, EPS).requires_grad_()),
    ):
        vgg().features = model
        peer = second("SSP", tiny.linear(), ssp_layer=4)
    assert_same(ours("nrdm", layer="3"), peer, ours("pgd"), least=0.9)


def test_bfa_and_ilpd_agree():
    peer = second("BFA", feature_layer_cfg="1", num_ens=2, eta=3, num_classes=tiny.CLASSES)
    radius = 3 / EPS / IMAGES[0].numel() ** 0.5
    assert_same(ours("bfa", layer="1", probes=2, radius=radius), peer, ours("mi"), least=0.99)
    peer = second("ILPD", feature_layer_cfg="1", sigma=0)
    assert_same(ours("ilpd", decay_layer="1", noise=0), peer, ours("mi"), least=0.99)


def test_bpa_agrees_away_from_the_pool_s_padding():
    model = tiny.calibrated(torchvision.models.resnet18(num_classes=tiny.CLASSES))
    made = [ours(name, model, steps=1) for name in ("bpa", "mi")]
    made.insert(1, second("BPA", model, hook_cfg="resnet50", steps=1))
    assert_same(*(each[..., 8:, 8:] for each in made), least=0.99)


@pytest.mark.filterwarnings("ignore:.*backward hook")
@pytest.mark.parametrize("name", ["tgr", "att"])
def test_tgr_and_att_agree_on_one_image_with_fused_attention_off(name, monkeypatch):
    model = timm.create_model("vit_tiny_patch16_224", embed_dim=12, num_classes=tiny.CLASSES).eval()
    for block in model.blocks:
        block.attn.fused_attn = False
        torch.nn.init.normal_(block.attn.qkv.weight, std=0.5)
    image, label = tiny.images(1, (224, 224)), LABELS[:1]
    recipe = tl.method("mi") + tl.method(name).parts[0]
    made, plain = (ours(each, model, label, images=image) for each in (recipe, "mi"))
    monkeypatch.setattr(torch, "rand_like", torch.zeros_like)  # so that it drops nothing
    peer = second(name.upper(), model, image, label, hook_cfg="vit_base_patch16_224")
    assert_same(made, peer, plain, least=0.98)


@pytest.mark.parametrize(
    ("name", "options"), [("SSA", {"num_spectrum": 1}), ("DeCoWA", {"num_warping": 1})]
)
def test_torchattack_s_ssm_and_decowa_keep_no_momentum(name, options):
    model = torch.nn.Sequential(torch.nn.AvgPool2d(7), tiny.smooth())
    image, found = tiny.images(1, (224, 224)), []
    for decay in (0, 1):
        with tiny.seeded(0):
            found.append(second(name, model, image, LABELS[:1], decay=decay, **options))
    assert torch.equal(*found)
