import math
from itertools import product

import pytest
import torch
import torch.nn.functional as F

import transfer_lib as tl
from tests import tiny
from tests.attacks.by_hand import (
    EPS,
    IMAGES,
    LABELS,
    MODEL,
    TARGETS,
    assert_same,
    attack,
    gradient_of,
    loss_gradient,
    score_of,
    seen_by,
    stepped,
    unit,
)
from transfer_lib.attacks.losses.logit import Logit
from transfer_lib.attacks.optimisers.aifgtm import TanhStep
from transfer_lib.attacks.optimisers.poincare import PoincareDistance

STEPS = 4


@pytest.mark.parametrize(
    ("name", "settings", "baseline"),
    [("mi", {"decay": 0}, "ifgsm"), ("ni", {"decay": 0}, "ifgsm"), ("vmi", {"radius": 0}, "mi")],
)
def test_at_one_setting_the_method_is_its_baseline(name, settings, baseline):
    assert_same(attack(name, **settings), attack(baseline), attack(name))


@pytest.mark.parametrize("name", ["mi", "ni", "vmi"])
def test_the_first_step_is_fgsm_s(name):
    assert_same(attack(name, steps=1), attack("fgsm"))


@pytest.mark.parametrize(("name", "look_ahead", "baseline"), [("mi", 0, "ifgsm"), ("ni", 1, "mi")])
def test_momentum_follows_its_equation(name, look_ahead, baseline):
    point, momentum, size = IMAGES, 0, EPS / STEPS
    for _ in range(STEPS):
        momentum = 0.8 * momentum + unit(loss_gradient(point + look_ahead * size * 0.8 * momentum))
        point = stepped(point, momentum, size)
    other = attack(baseline, steps=STEPS, **({"decay": 0.8} if look_ahead else {}))
    assert_same(attack(name, steps=STEPS, decay=0.8), point, other)


def test_mi_ignores_the_scale_of_the_loss():
    class Scaled(Logit):
        def __call__(self, outputs, batch):
            return 2.0**-20 * 8.0**batch.step * super().__call__(outputs, batch)

    assert torch.equal(attack(tl.method("mi") + Scaled()), attack(tl.method("mi") + Logit()))


def test_ni_looks_ahead_by_one_step_per_pixel_on_average():
    second = [seen_by(name, steps=2)[1] for name in ("ni", "mi")]
    assert (second[0] - second[1]).abs().mean() == pytest.approx(EPS / 2, rel=1e-3)


def test_vmi_corrects_each_gradient_by_the_previous_step_s_neighbours():
    seen = iter(seen_by("vmi", steps=STEPS, neighbours=3, radius=4))
    point, momentum, variance = IMAGES, 0, 0
    for step in range(STEPS):
        next(seen)
        gradient = loss_gradient(point)
        momentum = momentum + unit(gradient + variance)
        if step < STEPS - 1:
            neighbours = [next(seen) for _ in range(3)]
            assert (neighbours[0] - point).abs().mean() == pytest.approx(2 * EPS, rel=0.03)
            variance = sum(map(loss_gradient, neighbours)) / 3 - gradient
        point = stepped(point, momentum, EPS / STEPS)
    result = attack("vmi", steps=STEPS, neighbours=3, radius=4)
    assert_same(result, point, attack("mi", steps=STEPS))


def test_vni_centres_its_neighbours_on_the_iterate_so_is_not_ni_at_radius_zero():
    size = EPS / 3
    point, momentum, variance = IMAGES, 0, 0
    for _ in range(3):
        gradient = loss_gradient(point + size * momentum)
        momentum = momentum + unit(gradient + variance)
        variance = loss_gradient(point) - gradient
        point = stepped(point, momentum, size)
    result = attack("vni", steps=3, neighbours=1, radius=0)
    assert_same(result, point, least=0.999)
    assert not torch.equal(result, attack("ni", steps=3))


def test_aifgtm_follows_its_equations():
    weights = TanhStep().weights(10)
    assert sum(weights) == pytest.approx(17.6785, abs=1e-4)
    point, first, second = IMAGES, 0, 0
    for weight in weights:
        gradient = loss_gradient(point)
        first, second = first + 1.5 * gradient, second + 1.9 * gradient**2
        point = (point + EPS * weight / sum(weights) * (1.3 * first / second.sqrt()).tanh()).clamp(
            0, 1
        )
    assert_same(attack("aifgtm"), point, attack("mi"))


@pytest.mark.parametrize("inner_steps", [2, 5])
def test_svre_walks_on_single_members_corrected_by_the_whole(inner_steps):
    models, size = [MODEL, tiny.smooth(1)], EPS / 2
    whole = loss_gradient(IMAGES, lambda x: (models[0](x) + models[1](x)) / 2)

    def walk(members):
        inner, momentum = IMAGES, 0
        for member in map(models.__getitem__, members):
            own = loss_gradient(inner, member) - loss_gradient(IMAGES, member)
            momentum = momentum + unit(own + whole)
            inner = stepped(inner, momentum, size)
        return stepped(IMAGES, momentum, size)

    result = attack("svre", models, steps=1, step_size=size, inner_steps=inner_steps)
    walks = [walk(members) for members in product(range(2), repeat=inner_steps)]
    best = max(walks, key=lambda each: tiny.agreement(each, result))
    assert_same(result, best, attack("mi", models, steps=1, step_size=size))
    assert_same(attack("svre", models, inner_steps=1), attack("mi", models))


def test_gra_mixes_by_relevance_and_slows_pixels_that_turn():
    settings = {"steps": STEPS, "neighbours": 2, "attenuation": 0.5}
    seen = iter(seen_by("gra", **settings))
    point, momentum, factor = IMAGES, torch.zeros(()), 2
    for _ in range(STEPS):
        here, *near = (loss_gradient(next(seen)) for _ in range(3))
        near = sum(near) / 2
        cosine = torch.cosine_similarity(here.flatten(1), near.flatten(1)).view(-1, 1, 1, 1)
        before, momentum = momentum, momentum + unit(cosine * here + (1 - cosine) * near)
        factor = factor * torch.where(before.sign() == momentum.sign(), 1, 0.5)
        point = stepped(point, momentum, factor * EPS / STEPS)
    assert_same(attack("gra", **settings), point, attack("gra", **settings | {"attenuation": 1}))
    assert_same(attack("gra", radius=0, attenuation=1, neighbours=1), attack("mi"))


def test_the_poincare_distance_from_the_centre_is_twice_artanh_and_ignores_scale():
    loss, logits = PoincareDistance(), MODEL(IMAGES).detach()
    assert score_of(loss, 0 * logits) == pytest.approx([-2 * math.atanh(1 - 1e-5)] * 4)
    assert score_of(loss, 7 * logits) == pytest.approx(score_of(loss, logits).tolist())
    u = F.normalize(logits.double(), p=1)
    v = (F.one_hot(TARGETS, 10).double() - 1e-5).relu()
    delta = 2 * (u - v).square().sum(1) / (1 - u.square().sum(1)) / (1 - v.square().sum(1))
    assert score_of(loss, logits) == pytest.approx((-(1 + delta).acosh()).tolist())


def test_rap_steps_by_the_gradient_at_a_nearby_point_of_low_loss():
    *inner, worst = seen_by("rap", steps=1, late_start=0, reverse_radius=0.5)
    losses = [F.cross_entropy(MODEL(each), LABELS) for each in (*inner, worst)]
    assert len(inner) == 8
    assert losses == sorted(losses, reverse=True)
    assert (worst - IMAGES).abs().max() == pytest.approx(EPS / 2)
    result = attack("rap", steps=1, late_start=0, reverse_radius=0.5)
    assert_same(result, stepped(IMAGES, loss_gradient(worst)), attack("fgsm"))


@pytest.mark.parametrize("off", [{"late_start": 1}, {"reverse_radius": 0}])
def test_rap_that_never_starts_or_cannot_move_is_ifgsm(off):
    assert_same(attack("rap", steps=4, **off), attack("ifgsm", steps=4), attack("rap", steps=4))


def test_mig_descends_the_integrated_gradient_of_the_probability():
    def probability(x):
        return MODEL(x).softmax(1)[range(len(x)), LABELS]

    integrated = IMAGES * sum(gradient_of(probability, IMAGES * n / 20) for n in range(1, 21))
    result = attack("mig", steps=1)
    assert_same(result, stepped(IMAGES, -integrated), attack("fgsm"))
    assert (result[IMAGES == 0] == 0).all()
