import pytest
import torch

from tests import tiny
from tests.attacks.by_hand import (
    EPS,
    IMAGES,
    assert_same,
    attack,
    loss_gradient,
    seen_by,
    stepped,
)

INSIDE = (IMAGES > EPS) & (IMAGES < 1 - EPS)


def test_noise_is_fair_signs_of_the_full_size_whatever_the_model():
    noisy = attack("noise")
    levels = ((noisy - IMAGES) * 255).round()[INSIDE]
    assert set(levels.tolist()) == {-16, 16}
    assert abs(levels.mean()) < 0.5
    assert torch.equal(noisy, attack("noise", tiny.resnet()))
    assert tiny.agreement(noisy, attack("noise", seed=1)) == pytest.approx(0.5, abs=0.03)


def test_fgsm_is_one_full_step_along_the_sign():
    assert_same(attack("fgsm"), stepped(IMAGES, loss_gradient(IMAGES)), attack("ifgsm"))


def test_ifgsm_is_short_steps_with_a_fresh_gradient_each():
    point = IMAGES
    for _ in range(4):
        point = stepped(point, loss_gradient(point), EPS / 4)
    assert_same(attack("ifgsm", steps=4), point, attack("fgsm"))


def test_ifgsm_equals_fgsm_on_a_two_class_linear_model():
    model = tiny.linear(classes=2)
    labels = tiny.answers(model, IMAGES)
    assert torch.equal(attack("ifgsm", model, labels), attack("fgsm", model, labels))


def test_pgd_starts_uniformly_in_the_ball():
    start = (seen_by("pgd", steps=1)[0] - IMAGES)[INSIDE] / EPS
    assert start.abs().max() <= 1 + 1e-5
    assert start.histc(4, -1, 1) / len(start) == pytest.approx([0.25] * 4, abs=0.02)
