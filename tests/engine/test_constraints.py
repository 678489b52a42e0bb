import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import transfer_lib as tl
from tests import tiny
from tests.attacks.by_hand import IMAGES, attack, loss_gradient
from transfer_lib.engine.constraints import L2, LInfinity, constraint_for
from transfer_lib.engine.randomness import Draws


@given(kind=st.sampled_from([LInfinity, L2]), eps=st.floats(2 / 255, 0.9), seed=st.integers(0, 99))
def test_rounding_keeps_any_point_in_the_ball_and_on_the_grid(kind, eps, seed):
    ball, clean = kind(eps), tiny.images(2, (8, 8), seed)
    rounded = ball.round(ball.project(tiny.images(2, (8, 8), seed + 100), clean), clean)
    assert torch.equal((rounded * 255).round() / 255, rounded)
    assert ball.admits(float(ball.size(rounded - clean).max()))
    assert (rounded != clean).flatten(1).any(1).all()


@given(levels=st.integers(1, 254))
def test_a_whole_number_of_levels_is_reached_exactly_from_every_grey(levels):
    greys = torch.arange(256.0).view(1, 1, 16, 16).expand(1, 3, 16, 16) / 255
    ball = LInfinity(levels / 255)
    for sign in (-1, 1):
        result = ball.round(ball.project(greys + sign, greys), greys)
        assert torch.equal(
            (result * 255).round(), ((greys * 255).round() + sign * levels).clamp(0, 255)
        )


def test_an_l2_step_follows_the_gradient_and_spends_the_budget():
    grey = (IMAGES * 128 + 64).round() / 255
    change = (attack("fgsm", images=grey, norm="l2", eps=2) - grey).flatten(1)
    assert (torch.cosine_similarity(change, loss_gradient(grey).flatten(1)) > 0.99).all()
    assert change.norm(dim=1) == pytest.approx([2] * 4, rel=0.03)


def test_images_off_the_grid_are_attacked_within_the_ball_around_them():
    with tiny.seeded(0):
        images = torch.rand_like(IMAGES)
    assert (attack("pgd", images=images, eps=0.03) - images).abs().max() <= 0.03 + 1e-6
    with pytest.raises(tl.InputError, match="Round them first"):
        attack("pgd", images=images, norm="l2", eps=0.01)


@pytest.mark.parametrize(
    ("norm", "eps", "hint"),
    [
        ("linf", -0.1, "0 or more"),
        ("linf", float("nan"), "0 or more"),
        ("linf", 1, "1/255"),
        ("linf", 0.001, "less than one 8-bit level"),
        ("linf", "eight", "must be a number"),
        ("l2", None, "needs eps="),
        ("l2", 2000, "any image at all"),
        ("l1", 0.1, "linf, l2"),
    ],
)
def test_a_budget_that_cannot_be_meant_is_refused(norm, eps, hint):
    with pytest.raises(tl.InputError, match=hint):
        constraint_for(norm, eps, IMAGES)


def test_draws_depend_on_seed_purpose_and_image_alone():
    def draw(seed, purpose, keys):
        return Draws(seed, purpose, keys, IMAGES.device).uniform_like(IMAGES[: len(keys)])

    pair = draw(0, "a", [b"x", b"y"])
    assert torch.equal(pair[1], draw(0, "a", [b"y"])[0])
    for other in (pair[1], draw(1, "a", [b"x"])[0], draw(0, "b", [b"x"])[0]):
        assert not torch.equal(pair[0], other)
