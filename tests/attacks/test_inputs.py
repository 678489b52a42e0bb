import pytest
import torch
import torch.nn.functional as F
from scipy.stats import norm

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
)


@pytest.mark.parametrize(
    ("name", "settings"),
    [("dim", {"probability": 0}), ("tim", {"kernel_size": 1}), ("sim", {"scales": 1})],
)
def test_at_one_setting_the_method_is_its_baseline(name, settings):
    assert_same(attack(f"{name}+mi", **settings), attack("mi"), attack(f"{name}+mi"))


@pytest.mark.parametrize("probability", [0.2, 1])
def test_dim_transforms_with_the_given_probability(probability):
    seen = torch.stack(seen_by("dim", probability=probability, steps=60, eps=0))
    assert (seen != IMAGES).flatten(2).any(2).float().mean() == pytest.approx(probability, abs=0.06)


def test_dim_is_a_nearest_enlargement_padded_at_some_offset():
    def candidates(image):
        for side in range(32, 40):
            grown = F.interpolate(image[None], side, mode="nearest")
            for top in range(41 - side):
                for left in range(41 - side):
                    pads = (left, 40 - side - left, top, 40 - side - top)
                    padded = F.pad(grown, pads, value=0.5)
                    yield F.interpolate(padded, 32, mode="bilinear", antialias=True)[0]

    (seen,) = seen_by("dim", probability=1, canvas=1.25, fill=0.5, steps=1)
    chosen = set()
    for image, view in zip(IMAGES, seen, strict=True):
        errors = torch.stack([(each - view).abs().max() for each in candidates(image)])
        assert errors.min() < 1e-5
        chosen.add(int(errors.argmin()))
    assert len(chosen) > 1


def test_tim_convolves_the_gradient_with_the_paper_s_kernel():
    line = torch.tensor(norm.pdf(torch.linspace(-3, 3, 15)), dtype=torch.float32)
    kernel = (line.outer(line) / line.sum() ** 2).expand(3, 1, 15, 15)
    smoothed = F.conv2d(loss_gradient(IMAGES), kernel, padding=7, groups=3)
    assert_same(attack("tim", steps=1), stepped(IMAGES, smoothed), attack("fgsm"))


def test_tim_smooths_before_momentum_in_either_order():
    assert torch.equal(attack("mi+tim"), attack("tim+mi"))


def test_sim_scales_values_and_differentiates_through_the_scaling():
    def loss(x):
        return sum(F.cross_entropy(MODEL(x / 2**i), LABELS, reduction="none") for i in range(5))

    assert_same(attack("sim", steps=1), stepped(IMAGES, gradient_of(loss, IMAGES)), attack("fgsm"))
    assert tiny.agreement(seen_by("sim", steps=1, centre=0.5)[1], IMAGES / 2 + 0.25) > 0.99
