"""The methods that the survey lacks, and auto: each against its definition, written out."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from scipy import fft
from timm.models import regnet
from torch import nn
from torchvision.models import VisionTransformer, resnet18
from torchvision.transforms import functional as transforms

import transfer_lib as tl
from benchmarks.task_cases import task_cases
from tests import tiny
from tests.attacks.by_hand import (
    EPS,
    IMAGES,
    LABELS,
    MODEL,
    PLAIN,
    TARGETS,
    assert_same,
    attack,
    gradient_of,
    loss_gradient,
    seen_by,
    stepped,
    unit,
)
from transfer_lib.attacks.later import _operators, decowa, l2t, ops, tgr
from transfer_lib.core.resampling import pixel_centres, warped, warped_by_gathers
from transfer_lib.experiments._watching import WatchGradient

STILL = {"zoom_in": 0, "zoom_out": 0, "shift": 0, "flip": 0}


def first_gradient(name, model=MODEL, labels=LABELS, **options):
    watch = WatchGradient(lambda gradient, _: gradient)
    attack(tl.method(name) + watch, model, labels, **{"steps": 1} | options)
    return watch.by_step()[0]


def assert_close(ours, expected, plain=None):
    assert (ours - expected).norm() < 2e-3 * expected.norm()
    assert plain is None or (plain - expected).norm() > 0.05 * expected.norm()


@pytest.mark.parametrize(
    ("name", "fixed", "off"),
    [
        ("ops", {"chains": 2}, {"neighbours": 0}),
        ("pgn", {"neighbours": 2}, {"radius": 0, "mix": 0}),
        ("ssm", {"spectra": 2}, {"rho": 0, "sigma": 0}),
        ("mef", {"neighbours": 2, "decay": 1}, {"radius": 0, "guidance": 0}),
        ("bsr", {"shuffles": 2}, {"blocks": 1, "degrees": 0}),
        ("decowa", {"warps": 2}, {"reach": 0}),
        ("ghost", {}, {"erosion": 0}),
        ("ilpd", {}, {"share": 1}),
        ("auto", {}, STILL | {"relu_width": 0}),
    ],
)
def test_without_its_idea_a_method_is_momentum(name, fixed, off):
    model = tiny.resnet() if name in ("ghost", "ilpd") else MODEL
    run = partial(attack, model=model, steps=2, step_size=EPS / 2)
    assert_same(run(name, **fixed | off), run("mi"), run(name, **fixed), least=0.99)


def test_both_warps_agree_with_grid_sample_and_its_gradients():
    with tiny.seeded(0):
        images, grid = torch.rand(2, 6, 9, 7), 2.6 * torch.rand(2, 5, 4, 2) - 1.3
    found = []
    for warp in (warped, warped_by_gathers):
        leaves = [each.clone().requires_grad_() for each in (images, grid)]
        made = warp(*leaves)
        found.append([made, *torch.autograd.grad(made.square().sum(), leaves)])
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(warped(images, pixel_centres(images).expand(2, -1, -1, -1)), images)


def test_rotation_is_torchvision_s_and_the_spectrum_scipy_s():
    image, rng = tiny.images(1, (20, 28)), np.random.default_rng(0)
    theirs = transforms.rotate(image, 25, transforms.InterpolationMode.BILINEAR)
    torch.testing.assert_close(_operators.rotated(25, image, rng), theirs, atol=1e-4, rtol=0)
    factors = rng.random(image.shape)
    expected = fft.idctn(factors * fft.dctn(image.numpy(), axes=(2, 3)), axes=(2, 3))
    ours = _operators.with_spectrum_scaled(image, torch.tensor(factors).float())
    assert ours.numpy() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("size", [(32, 32), (5, 41), (2, 3)])
def test_every_operator_keeps_the_shape_and_passes_a_gradient(size):
    image, rng = tiny.images(1, size).requires_grad_(), np.random.default_rng(0)
    menu = l2t.operators(image.detach())
    assert (len(ops.OPERATORS), len(menu)) == (31, 98)
    for operator in (*ops.OPERATORS, *menu):
        made = operator(image, rng)
        assert made.shape == image.shape
        assert torch.autograd.grad(made.sum(), image)[0].isfinite().all()


def test_bsr_only_moves_pixels_and_sia_keeps_each_in_its_block():
    (shuffled,) = seen_by("bsr", shuffles=1, degrees=0, steps=1)
    assert torch.equal(shuffled.flatten(2).sort().values, IMAGES.flatten(2).sort().values)
    assert tiny.agreement(shuffled, IMAGES) < 0.5
    ramp = torch.linspace(0, 1, 32).expand(4, 3, 32, 32).mul(255).round() / 255
    fine, coarse = (
        torch.cat(seen_by("sia", images=ramp, mosaics=8, blocks=n, steps=1)) for n in (32, 2)
    )
    assert (fine - ramp[0]).max() < 17 / 255 < 0.3 < (coarse - ramp[0]).max()


def test_ssm_takes_its_gradient_at_the_changed_image():
    (changed,) = seen_by("ssm", spectra=1, steps=1)
    assert_close(first_gradient("ssm", spectra=1), loss_gradient(changed), loss_gradient(IMAGES))


def test_pgn_mixes_in_the_gradient_a_step_downhill():
    here = loss_gradient(IMAGES)
    expected = 0.3 * here + 0.7 * loss_gradient(IMAGES - EPS * unit(here))
    assert_close(first_gradient("pgn", neighbours=1, radius=0, mix=0.7), expected, here)


def test_each_of_mef_s_neighbours_follows_its_own_past_gradients():
    point, guide, momentum = IMAGES, 0, 0
    for _ in range(3):
        found = unit(loss_gradient(point + EPS * guide))
        guide, momentum = found - 0.9 * guide, 0.5 * momentum + found
        point = stepped(point, momentum, EPS / 3)
    run = partial(attack, "mef", neighbours=2, radius=0, steps=3)
    assert_same(run(guidance=1), point, run(guidance=0), least=0.99)


def test_decowa_s_spline_follows_its_control_point_and_its_step_lowers_the_loss():
    basis = decowa.spline(3, 101, 101).view(101, 101)
    assert basis[50, 50] == pytest.approx(1)
    assert basis[::50, ::50].abs().sum() == pytest.approx(1, abs=0.1)
    drawn, tuned = seen_by("decowa", warps=1, steps=1, warp_rate=0.002)
    losses = [F.cross_entropy(MODEL(each), LABELS, reduction="none") for each in (drawn, tuned)]
    assert (losses[1] < losses[0]).all()


def test_bsr_s_rotation_brings_in_black():
    flat = torch.full_like(IMAGES, 0.4)
    (turned,) = seen_by("bsr", images=flat, shuffles=1, steps=1)
    assert 0.02 < (turned < 0.1).float().mean() < 0.5


def test_ops_averages_the_plain_gradient_with_those_through_its_chains(monkeypatch):
    monkeypatch.setattr(ops, "OPERATORS", [lambda image, _: image.roll(1, 3)])
    _, changed = seen_by("ops", neighbours=1, chains=1, radius=0, steps=1)
    shifts = [
        next(n for n in (2, 3, 4) if torch.equal(image.roll(n, 2), seen))
        for image, seen in zip(IMAGES, changed, strict=True)
    ]
    back = [each.roll(-n, 2) for each, n in zip(loss_gradient(changed), shifts, strict=True)]
    expected = (loss_gradient(IMAGES) + torch.stack(back)) / 2
    ours = first_gradient("ops", neighbours=1, chains=1, radius=0)
    assert_close(ours, expected, loss_gradient(IMAGES))


def test_l2t_takes_its_gradient_through_a_chain_of_two(monkeypatch):
    monkeypatch.setattr(l2t, "operators", lambda _: [lambda image, _: image.roll(1, 3)] * 5)
    expected = loss_gradient(IMAGES.roll(2, 3)).roll(-2, 3)
    assert_close(first_gradient("l2t", chains=2, samples=2), expected, loss_gradient(IMAGES))


def test_l2t_s_policy_moves_towards_the_chains_with_most_loss():
    def policies(**options):
        watch = WatchGradient(lambda _, batch: batch.memory["policy"])
        attack(tl.method("l2t") + watch, samples=1, **options)
        return watch.by_step()

    (first,) = policies(steps=1, chains=1, policy_rate=1).values()
    raised = (first > 0).sum(1)
    assert set(raised.tolist()) <= {1, 2}
    assert first.sum(1).abs().max() < 1e-7 < first.max()
    (seen,) = seen_by("l2t", steps=1, chains=1, samples=1)
    per_loss = first.clamp_min(0).sum(1) / F.cross_entropy(MODEL(seen), LABELS, reduction="none")
    assert per_loss.tolist() == pytest.approx([2 / 98**2] * 4, rel=0.05)
    assert policies(steps=10)[9].abs().max() < 1e-3  # the erratum


def test_awt_attacks_weights_after_one_sharpness_aware_step():
    def tuned(row):
        model, image, label = tiny.smooth(), IMAGES[[row]], LABELS[[row]]
        weights = list(model.parameters())

        def slope():
            return torch.autograd.grad(2 * F.cross_entropy(model(image), label), weights)

        start, uphill = [each.detach().clone() for each in weights], slope()
        length = torch.cat([each.flatten() for each in uphill]).norm()
        for weight, each in zip(weights, uphill, strict=True):
            weight.data += 0.1 * each / length
        for weight, first, each in zip(weights, start, slope(), strict=True):
            weight.data = first - 0.002 * each
        return loss_gradient(image, model, label)

    ours = first_gradient("awt", neighbours=1, radius=0, mix=0, weight_rate=0.002, sharpness=0.1)
    assert_close(ours, torch.cat([*map(tuned, range(4))]), loss_gradient(IMAGES))


def test_cwa_steps_back_and_then_walks_through_its_members():
    members = [MODEL, tiny.smooth(1)]
    (start,) = seen_by("pgd", steps=1)

    def fused(x):
        return (MODEL(x) + members[1](x)) / 2

    inner, momentum = stepped(start, -loss_gradient(start, fused), EPS / 15), 0
    for member in members:
        momentum = momentum + F.normalize(loss_gradient(inner, member), dim=(1, 2, 3))
        inner = (IMAGES + (inner + 0.5 * momentum - IMAGES).clamp(-EPS, EPS)).clamp(0, 1)
    assert_close(first_gradient("cwa", members, inner_step=0.5), inner - start)


def test_ghost_scales_each_skip_by_channel():
    model, found = tiny.resnet(), {}
    block = model.layer1[1]
    block.conv1.register_forward_pre_hook(lambda _, x: found.update(skip=x[0].detach().clone()))
    block.act2.register_forward_pre_hook(lambda _, x: found.update(summed=x[0].detach().clone()))
    block.bn2.weight.data.zero_(), block.bn2.bias.data.zero_()
    attack("ghost", model, steps=1)
    live = found["skip"].sum((2, 3)) > 0
    scales = found["summed"].sum((2, 3), True) / found["skip"].sum((2, 3), True).clamp_min(1e-9)
    torch.testing.assert_close(found["summed"], scales * found["skip"])
    assert 0.78 <= scales[live].min() < 0.9 < 1.1 < scales[live].max() <= 1.22


def test_ghost_refuses_a_block_whose_branch_goes_on():
    model = nn.Sequential(regnet.Bottleneck(3, 3), nn.Flatten(), nn.Linear(3072, tiny.CLASSES))
    with pytest.raises(tl.InputError, match="cannot tell where the branch"):
        attack("ghost", model.eval())


def test_ilpd_shows_later_layers_a_tenth_of_the_change():
    def decayed(x):
        return MODEL[2:](0.1 * MODEL[:2](x) + 0.9 * MODEL[:2](IMAGES))

    first = loss_gradient(IMAGES, decayed)
    point = stepped(IMAGES, first, EPS / 2)
    expected = stepped(point, unit(loss_gradient(point, decayed)), EPS / 2)
    run = partial(attack, "ilpd", decay_layer="1", noise=0, steps=2, decay=0)
    assert_same(run(), expected, run(share=1))


def test_bfa_weighs_features_at_a_chain_of_probes():
    probe, total = IMAGES, 0
    for _ in range(2):
        probe = IMAGES + 1.15 * EPS * 3072**0.5 * F.normalize(loss_gradient(probe), dim=(1, 2, 3))
        total = total + gradient_of(lambda f: MODEL[2:](f)[range(4), LABELS], MODEL[:2](probe))
    weights = F.normalize(total, dim=(1, 2, 3))
    expected = gradient_of(lambda x: -weights * MODEL[:2](x), IMAGES)
    plain = first_gradient("bfa", layer="1", probes=2, radius=0)
    assert_close(first_gradient("bfa", layer="1", probes=2), expected, plain)


class Softened(nn.Module):
    def __init__(self, smooth):
        super().__init__()
        self.smooth = smooth

    def forward(self, x):
        return x.relu().detach() + self.smooth(x) - self.smooth(x).detach()


def test_bpa_has_silu_s_derivative_late_and_a_softmax_in_the_pool():
    class Pool(nn.Module):
        def forward(self, x):
            windows = F.pad(10 * x, (1, 1, 1, 1), value=-1e9).unfold(2, 3, 2).unfold(3, 3, 2)
            soft = windows.flatten(4).logsumexp(4) / 10
            return F.max_pool2d(x, 3, 2, 1).detach() + soft - soft.detach()

    model = tiny.resnet()
    model.maxpool = Pool()
    for block in (model.layer3[1], *model.layer4):
        block.act1 = block.act2 = Softened(F.silu)
    plain = loss_gradient(IMAGES, tiny.resnet())
    assert_close(first_gradient("bpa", tiny.resnet()), loss_gradient(IMAGES, model), plain)


@pytest.mark.parametrize("shape", [(3, 2, 1), (2, 2, 0), (3, 2, 0, 1, False, True), (2, 1, 1, 2)])
def test_bpa_s_pool_shares_by_each_window_alone_whatever_peak_lies_elsewhere(shape):
    pool, part = nn.MaxPool2d(*shape), tl.method("bpa").parts[0]
    with tiny.seeded(0):
        inputs = 2 * torch.rand(2, 3, 10, 8, dtype=torch.float64)
        inputs[..., 0, 0], outer = 30, torch.randn(pool(inputs).shape)
    padded = F.pad((10 * inputs.requires_grad_()).exp(), [pool.padding, pool.padding + 1] * 2)
    ones = torch.ones(3, 1, *[pool.kernel_size] * 2, dtype=torch.float64)
    sums = F.conv2d(padded, ones, None, pool.stride, 0, pool.dilation, 3)
    soft = sums[..., : outer.shape[2], : outer.shape[3]].log() / 10
    (expected,) = torch.autograd.grad(soft, inputs, outer.double())
    torch.testing.assert_close(part._shared(pool, outer, inputs.detach()), expected.float())


def test_auto_softens_every_relu_but_those_after_a_sum():
    model = tiny.resnet()
    for owner in (model, *model.layer1, *model.layer2, *model.layer3, *model.layer4):
        owner.act1 = Softened(partial(F.softplus, beta=5))
    ours = first_gradient("auto", tiny.resnet(), **STILL)
    assert_close(ours, loss_gradient(IMAGES, model), loss_gradient(IMAGES, tiny.resnet()))


def test_auto_tells_apart_the_calls_of_one_shared_relu():
    def gradient(make):
        with tiny.seeded(0):
            return make(tiny.calibrated(resnet18(num_classes=tiny.CLASSES)))

    def by_hand(model):
        soft, calls = Softened(partial(F.softplus, beta=5)), iter([1] + [1, 0] * 8)
        for each in model.modules():
            if isinstance(each, nn.ReLU):
                each.forward = lambda x: soft(x) if next(calls) else x.relu()
        return loss_gradient(IMAGES, model)

    assert_close(gradient(partial(first_gradient, "auto", **STILL)), gradient(by_hand))


def test_auto_damps_a_vit_and_takes_any_other_model_as_it_is():
    model = tiny.vit()
    for block in model.blocks:
        for layer, share in ((block.attn.q_norm, 0.3), (block.attn.k_norm, 0.3), (block.mlp, 0.7)):
            layer.register_forward_hook(lambda _, __, y, s=share: s * y + (1 - s) * y.detach())
        block.mlp.act.register_forward_hook(
            lambda _, x, y: y.detach() + F.softplus(x[0], 2) - F.softplus(x[0], 2).detach()
        )
    ours = first_gradient("auto", tiny.vit(), **STILL)
    assert_close(ours, loss_gradient(IMAGES, model), loss_gradient(IMAGES, tiny.vit()))
    assert_close(first_gradient("auto", **STILL), loss_gradient(IMAGES))


class Homemade(nn.Module):
    """A residual network of no known class, with each way of writing a ReLU."""

    def __init__(self, soft=None):
        super().__init__()
        with tiny.seeded(0):
            self.stem, self.branch = nn.Conv2d(3, 6, 3, 2), nn.Conv2d(6, 6, 3, padding=1)
            self.head = nn.Linear(6 * 15 * 15, tiny.CLASSES)
        self.relu, self.soft = nn.ReLU(inplace=True), soft

    def forward(self, x):
        x = self.stem(x - 0.5)
        if self.soft:
            x = self.soft(x)
        else:
            self.relu(x)  # only its effect on x is used
        x = (x + (self.soft or F.relu)(self.branch(x) + 0.1)).sub(0.2).add(x).relu()
        return self.head(x.flatten(1))


def test_auto_finds_the_relus_of_a_homemade_network_and_of_an_exported_one(tmp_path):
    expected = loss_gradient(IMAGES, Homemade(Softened(partial(F.softplus, beta=5))))
    torch.export.save(torch.export.export(Homemade().eval(), (IMAGES,)), tmp_path / "model.pt2")
    for model in (Homemade(), tmp_path / "model.pt2"):
        ours = first_gradient("auto", model, **STILL)
        assert_close(ours, expected, loss_gradient(IMAGES, Homemade()))


def test_auto_damps_the_queries_and_keys_of_torchvision_s_vit():
    with tiny.seeded(0):
        model = VisionTransformer(32, 8, 2, 2, 16, 32, num_classes=tiny.CLASSES).eval()
        nn.init.normal_(model.heads.head.weight)
    alone = STILL | {"gelu_width": 0, "mlp_share": 1, "attention_share": 0}
    ours = first_gradient("auto", model, **alone)
    assert_close(ours, first_gradient("pna", model), loss_gradient(IMAGES, model))


def test_auto_s_views_leave_no_border_and_its_step_follows_the_budget():
    flat = torch.full_like(IMAGES, 0.4)
    torch.testing.assert_close(seen_by("auto", images=flat, steps=1, zoom_out=1, shift=1)[0], flat)
    (mirrored,) = seen_by("auto", steps=1, **STILL | {"flip": 1})
    torch.testing.assert_close(mirrored, IMAGES.flip(3), atol=1e-5, rtol=0)
    for budget in (4, 25):
        record = tl.record_of(attack("auto", budget=budget))
        assert (record["passes"], record["step_size"]) == (budget, pytest.approx(EPS / budget**0.5))


def test_auto_mixes_features_as_cfm_does_but_only_in_a_long_run():
    run = partial(attack, model=tiny.resnet(), mix_probability=0.5)
    mixup = tl.method("cfm").parts[0]
    others = tuple(part for part in tl.method("auto").parts if not isinstance(part, type(mixup)))
    unmixed = tl.Method("unmixed", others)
    by_cfm = run(unmixed + mixup, steps=3)
    assert torch.equal(run("auto", steps=3, mix_from=3), by_cfm)
    assert torch.equal(short := run("auto", steps=3), attack(unmixed, tiny.resnet(), steps=3))
    assert not torch.equal(short, by_cfm)
    for budget, steps, passes in ((5, 4, 4), (7, 5, 7)):
        record = tl.record_of(run("auto", budget=budget, mix_from=5))
        assert (record["steps"], record["passes"]) == (steps, passes)


def test_auto_s_mixing_leaves_an_exported_graph_and_another_task_alone(tmp_path):
    torch.export.save(torch.export.export(Homemade().eval(), (IMAGES,)), tmp_path / "model.pt2")
    run = partial(attack, "auto", tmp_path / "model.pt2", steps=2)
    assert torch.equal(run(mix_from=1), run())
    clips = partial(task_cases()["tt"].attack, "auto", steps=2)
    assert clips(mix_from=1).keys == clips().keys


def test_auto_is_the_default_however_the_method_is_left_out():
    expected, options = attack("auto", budget=2), PLAIN | {"budget": 2}
    assert torch.equal(tl.attack(MODEL, IMAGES, LABELS, **options), expected)
    assert torch.equal(tl.attack([MODEL], IMAGES, labels=LABELS, **options), expected)
    assert torch.equal(tl.attack(surrogate=MODEL, images=IMAGES, **options), expected)
    with pytest.raises(tl.InputError, match="Give a surrogate"):
        tl.attack("mi", MODEL)


def extremes_by_hand(gradient, factor):
    made = gradient.clone()
    for image, scaled in zip(gradient, made, strict=True):
        for channel in range(image.shape[0] if image.ndim == 3 else image.shape[1]):
            values = image[channel] if image.ndim == 3 else image[:, channel]
            for at in (int(values.argmax()), int(values.argmin())):
                if image.ndim == 3:
                    scaled[channel, at // len(values)] *= factor
                    scaled[channel, :, at % len(values)] *= factor
                else:
                    scaled[at, channel] *= factor
    return made


@pytest.mark.parametrize("shape", [(3, 7, 5), (3, 2, 6, 6)])
def test_extreme_tokens_are_each_image_s_own(shape):
    gradient = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(tgr.with_extremes(gradient, 0.5), extremes_by_hand(gradient, 0.5))


@pytest.mark.parametrize(
    ("name", "scales", "factor", "last"),
    [("tgr", (0.25, 0.75, 0.5), 0, 3), ("att", (0.45, 0.7, 0.65), 0.5, 1)],
)
@pytest.mark.filterwarnings("ignore:Using a non-full backward hook")
def test_tgr_and_att_regularise_three_gradients_in_each_block(name, scales, factor, last):
    def hook(scale, layer, inner, _):
        edited = extremes_by_hand(scale * inner[0].view(shapes[layer]), factor)
        return (edited.view_as(inner[0]),)

    shapes = {}

    model = tiny.vit()
    for number, block in enumerate(model.blocks):
        block.attn.fused_attn = False
        own = (scales[0] * (number < last), *scales[1:])
        for layer, scale in zip(
            (block.attn.attn_drop, block.attn.qkv, block.mlp), own, strict=True
        ):
            layer.register_forward_hook(lambda layer, _, y: shapes.update({layer: y.shape}))
            layer.register_backward_hook(partial(hook, scale))  # as the authors' code does
    recipe = tl.method(name).parts[0]
    watch = WatchGradient(lambda gradient, _: gradient)
    settings = {"adaptation": 0} if name == "att" else {}
    attack(tl.method("fgsm") + recipe + watch, tiny.vit(), **settings)
    assert_close(
        watch.by_step()[0], loss_gradient(IMAGES, model), loss_gradient(IMAGES, tiny.vit())
    )


def test_att_damps_extremes_harder_where_the_gradient_has_grown():
    regularise = replace(tl.method("att").parts[0], mlp_scale=1, adaptation=0.1).regulariser()
    gradient = torch.tensor([[[1.0], [2.0], [3.0]]])
    passed = regularise("mlp", 0, gradient)
    assert passed.flatten().tolist() == [0.5, 2, 1.5]
    grown = 3 * passed.norm() * gradient / gradient.norm()
    assert (regularise("mlp", 1, grown) / grown).flatten().tolist() == pytest.approx([0.3, 1, 0.3])


def test_att_s_importance_sums_sizes_since_the_signed_sum_is_zero():
    model, found = tiny.vit(), []
    model.blocks[-2].register_forward_hook(lambda _, __, tokens: found.append(tokens))
    (gradient,) = torch.autograd.grad(model(IMAGES).sum(), found)
    products = (found[0].detach() * gradient)[:, 1:]
    assert products.sum(2).norm() < 1e-3 * products.abs().sum(2).norm()
    watch = WatchGradient(lambda _, batch: batch.memory["patch importance"])
    attack(tl.method("fgsm") + tl.method("att").parts[1] + watch, tiny.vit(), patch=4)
    expected = F.interpolate(products.abs().sum(2).view(4, 1, 4, 4), 32, mode="bilinear")
    assert_close(watch.by_step()[0], expected)


def test_att_drops_more_patches_as_it_goes_and_spares_the_important():
    watch = WatchGradient(lambda gradient, _: F.avg_pool2d(gradient.abs().sum(1), 4) > 0)
    where = tl.method("att").parts[1]
    ranks = []

    class Ranks(tl.Update):
        def __call__(self, direction, batch):
            ranks.append(F.avg_pool2d(batch.memory["patch importance"][:, 0], 4).flatten(1))
            return direction

    attack(tl.method("ifgsm") + where + watch + Ranks(), tiny.vit(), patch=4, steps=40)
    kept = torch.stack([*watch.by_step().values()]).float().flatten(2)
    assert kept[:4].mean() > 0.93 > 0.7 > kept[-4:].mean()
    low, high = kept[20:].mean(0).gather(1, ranks[0].argsort(1)).chunk(2, 1)
    assert high.mean() > low.mean() + 0.03


def test_cfm_blends_a_rival_s_clean_features_and_ftm_adds_offsets_that_oppose_it():
    run = partial(attack, model=tiny.resnet(), target=TARGETS, steps=3)
    base = run("logit+rdi+tim+mi", canvas=340 / 299, kernel_size=5, step_size=EPS / 3)
    assert_same(run("cfm", mix_probability=0), base, run("cfm", mix_probability=0.5), 0.99)
    # ftm's memory layout rounds otherwise, and each step amplifies that. Offsets need two.
    mixed = partial(run, mix_probability=0.5, steps=2)
    assert_same(mixed("ftm", offset=0), mixed("cfm"), mixed("ftm", offset=0.3), 0.98)

    def logits(name, **options):
        seen, model = [], tiny.linear()
        model.register_forward_hook(lambda _, __, y: seen.append(y.detach()))
        part = tl.method("logit") + tl.method(name).parts[0]
        options |= {"mix_probability": 1, "pool": IMAGES[:1], "rivals": 1}
        attack(part, model, target=TARGETS, eps=0, steps=2, **options)
        return seen[-1]

    own = tiny.linear()(IMAGES).detach()
    shares = ((logits("cfm") - own) / (own[:1] - own))[1:]
    assert -1e-3 < shares.min() < 0.2 < 0.55 < shares.max() < 0.751
    expected = -0.01 * own.norm(dim=1, keepdim=True) * F.one_hot(TARGETS, tiny.CLASSES)
    torch.testing.assert_close(logits("ftm", mix_ratio=0) - own, expected, atol=1e-5, rtol=0)
