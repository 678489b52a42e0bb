import pytest
import torch

import transfer_lib as tl
from tests.attacks.by_hand import (
    EPS,
    IMAGES,
    assert_same,
    attack,
    loss_gradient,
    seen_by,
    stepped,
    unit,
)
from transfer_lib.attacks.losses.logit import Logit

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
