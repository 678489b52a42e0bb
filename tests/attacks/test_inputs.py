import numpy as np
import pytest
import torch
import torch.nn.functional as F
from scipy.stats import norm

import transfer_lib as tl
from tests import tiny
from tests.attacks.by_hand import (
    EPS,
    IMAGES,
    LABELS,
    MODEL,
    PLAIN,
    assert_same,
    attack,
    gradient_of,
    loss_gradient,
    seen_by,
    stepped,
)
from transfer_lib.attacks.inputs._meshes import Mesh, joined, sheet
from transfer_lib.attacks.inputs._rendering import Scene, render
from transfer_lib.attacks.inputs.atta import transformation_network
from transfer_lib.attacks.inputs.dem import DiversityEnsemble
from transfer_lib.checking.cases import PHOTOS
from transfer_lib.data.imageset import as_image_set
from transfer_lib.training.trained import loaded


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


def test_rdi_always_pads_and_keeps_the_shape_and_the_pixel_values():
    seen = torch.stack(seen_by("rdi", steps=20, eps=0))
    assert seen.shape[1:] == IMAGES.shape
    assert torch.isin(seen, IMAGES).all()
    # A side is uniform from 0.6 to 1 of the canvas, so the mean area is 0.65.
    assert (seen.amax(2) > 0).float().mean() == pytest.approx(0.65, abs=0.05)


def test_dem_takes_one_loss_of_the_mean_logits():
    class Shifts(DiversityEnsemble):
        def __call__(self, images, copy, batch):
            return images.roll(5 * copy, 3)

    def logits(x):
        return torch.stack([MODEL(x.roll(5 * copy, 3)) for copy in range(5)])

    fused = gradient_of(lambda x: F.cross_entropy(logits(x).mean(0), LABELS), IMAGES)
    apart = gradient_of(
        lambda x: F.cross_entropy(logits(x).flatten(0, 1), LABELS.repeat(5)), IMAGES
    )
    assert_same(attack(Shifts(), steps=1), stepped(IMAGES, fused), stepped(IMAGES, apart))


def test_dem_has_the_paper_s_canvases_and_with_one_is_rdi():
    sides = [299 * DiversityEnsemble().canvas_of(copy) for copy in range(5)]
    assert sides == pytest.approx([500, 460, 420, 380, 340])
    assert_same(attack("dem", canvases=1), attack("rdi"), attack("dem"))


def test_region_fitting_leaves_only_whole_steps():
    change = (attack("dem+mi", step_size=EPS) - IMAGES)[(IMAGES > EPS) & (IMAGES < 1 - EPS)]
    assert set((change * 255).round().tolist()) == {-16, 0, 16}


def test_admix_without_a_partner_is_sim():
    assert_same(attack("admix", strength=0), attack("sim+mi"), attack("admix"))


def test_admix_mixes_in_only_other_classes():
    pool = as_image_set(torch.linspace(0.1, 1, 10).view(10, 1, 1, 1).expand(10, 3, 8, 8), range(10))
    seen = torch.stack(seen_by("admix", pool=pool, scales=1, steps=20, eps=0))
    partners = ((seen - IMAGES).mean((2, 3, 4)) / 0.2 * 10 - 1).round()
    assert (partners != LABELS).all()
    assert len(partners[:, 0].unique()) == 9


def test_taig_s_straight_path_descends_the_integrated_gradient():
    def logit(x):
        return MODEL(x)[range(len(x)), LABELS]

    integrated = IMAGES * sum(gradient_of(logit, IMAGES * n / 40) for n in range(41)) / 41
    assert integrated.sum((1, 2, 3)) == pytest.approx(
        (logit(IMAGES) - logit(0 * IMAGES)).tolist(), rel=0.05
    )
    straight, random = (attack("taig", steps=1, segments=40, path_noise=each) for each in (0, 4))
    assert_same(straight, stepped(IMAGES, -integrated), random)


def test_atta_adds_the_loss_behind_its_network_and_with_no_weight_is_mi():
    trained = tl.train("atta", MODEL, PHOTOS, epochs=2, rate=0.02, attack_steps=1, **PLAIN)
    network = loaded(transformation_network, trained.state("network", IMAGES.device))
    both = loss_gradient(IMAGES) + 3 * loss_gradient(IMAGES, lambda x: MODEL(network(x)))
    result = attack("atta", trained=trained, steps=1, transformed_weight=3)
    assert_same(result, stepped(IMAGES, both), attack("fgsm"))
    assert_same(attack("atta", trained=trained, transformed_weight=0), attack("mi"))


def test_atta_s_network_learns_to_undo_attacks():
    photos = tiny.images(32, seed=4)
    trained = tl.train("atta", MODEL, photos, epochs=15, attack_steps=2, **PLAIN)
    network = loaded(transformation_network, trained.state("network", IMAGES.device))
    attacked, labels = attack("mi", images=photos, labels=None), tiny.answers(MODEL, photos)
    before, after = (F.cross_entropy(MODEL(each), labels) for each in (attacked, network(attacked)))
    assert after < 0.8 * before


def test_rhp_starts_as_fgsm_and_learns_a_pattern_of_columns():
    untrained, trained = (
        tl.train("rhp", MODEL, PHOTOS, epochs=3, rate=rate, **PLAIN) for rate in (0, 0.05)
    )
    assert_same(attack("rhp", trained=untrained), attack("fgsm"), attack("rhp", trained=trained))
    greys = torch.linspace(0.2, 0.8, 4).mul(255).round().div(255).view(4, 1, 1, 1).expand_as(IMAGES)
    universal = attack("rhp", images=greys, trained=trained, universal=True)
    signs = (universal - greys).sign()
    assert torch.equal(signs, signs[:1, :, :1].expand_as(signs))
    assert set(signs.unique().tolist()) == {-1, 1}
    assert tl.record_of(universal)["passes"] == 0


SQUARE = sheet([[(x, y, 0) for x in (-1, 1)] for y in (-1, 1)], printed=True)


def test_a_flat_front_facing_mesh_renders_the_image_itself():
    images = tiny.images(2, (24, 40))
    rendered = render(images, [Scene(SQUARE)] * 2, torch.zeros_like(images))
    torch.testing.assert_close(rendered, images, atol=1e-4, rtol=0)


def test_a_rendering_has_perspective_light_and_no_gradient_from_its_background():
    white, background = torch.ones(1, 3, 64, 64), torch.zeros(1, 3, 64, 64)
    turned = render(white, [Scene(SQUARE, (0, 60, 0), 1.5, ambient=0.25, diffuse=1)], background)
    assert turned.unique().tolist() == pytest.approx([0, 0.25 + 0.5], abs=1e-5)
    heights = (turned[0, 0] > 0).sum(0)
    edges = heights[heights > 0][[0, -1]].sort().values
    assert edges.tolist() == pytest.approx([64 * 3 / (4.5 + 0.866), 64 * 3 / (4.5 - 0.866)], abs=2)
    scene = [Scene(SQUARE, distance=2)]
    assert not gradient_of(lambda x: render(x, scene, background)[..., :15], white).any()
    assert gradient_of(lambda x: render(x, scene, background), white).sum() == 3 * 32 * 32


def test_the_nearest_face_hides_the_others():
    behind = Mesh(np.add(SQUARE.corners, (0, 0, 0.5)), SQUARE.uv, ~SQUARE.printed)
    for meshes in ((SQUARE, behind), (behind, SQUARE)):
        rendered = render(IMAGES[:1], [Scene(joined(*meshes))], 0 * IMAGES[:1])
        torch.testing.assert_close(rendered, IMAGES[:1], atol=1e-4, rtol=0)


def test_odi_shows_a_new_scene_at_each_step():
    first, second = seen_by("odi", steps=2, eps=0)
    assert tiny.agreement(first, second) < 0.1
    assert tiny.agreement(first, IMAGES) < 0.1
