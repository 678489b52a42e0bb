from functools import partial

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters

import transfer_lib as tl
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
    score_of,
    small_batch,
    stepped,
    with_damped,
    with_weights,
)
from transfer_lib.attacks.losses.bayes import GaussianWeights
from transfer_lib.attacks.losses.lea2 import GaussianStart
from transfer_lib.attacks.losses.llta import MetaGradient
from transfer_lib.attacks.losses.potrip import PoincareTriplet
from transfer_lib.attacks.losses.rce import RelativeCrossEntropy
from transfer_lib.attacks.optimisers.poincare import PoincareDistance
from transfer_lib.checking.cases import PHOTOS


def test_logit_follows_the_target_s_own_weights_on_a_linear_model():
    model = tiny.linear()
    weights = model[1].weight.detach()[TARGETS].view_as(IMAGES)
    assert_same(
        attack("logit", model, target=TARGETS, steps=8),
        stepped(IMAGES, weights),
        attack("ifgsm", model, target=TARGETS, steps=8),
    )


@given(confidence=st.sampled_from([1.0, 10.0, 100.0]), seed=st.integers(0, 3))
def test_cross_entropy_keeps_its_exact_direction_on_a_confident_model(confidence, seed):
    model = tiny.smooth(seed)
    for parameter in model[-1].parameters():
        parameter.data *= confidence
    labels = tiny.answers(model, IMAGES)
    result = attack("fgsm", model, labels)

    def log_odds_against(x):
        logits = model.double()(x)
        rivals = logits.masked_fill(F.one_hot(labels, tiny.CLASSES).bool(), -float("inf"))
        return rivals.logsumexp(1) - logits[range(len(x)), labels]

    assert_same(result, stepped(IMAGES, gradient_of(log_odds_against, IMAGES.double()).float()))


def test_rce_is_cross_entropy_less_its_mean_over_classes():
    logits = MODEL(IMAGES).detach()
    every = -logits.log_softmax(1)
    relative = every[range(4), TARGETS] - every.mean(1)
    assert score_of(RelativeCrossEntropy(), logits + 5) == pytest.approx(
        (-relative).tolist(), abs=1e-5
    )


def test_potrip_s_hinge_acts_only_while_the_label_rivals_the_target():
    logits = 1 + torch.zeros(4, tiny.CLASSES)
    logits[range(4), LABELS], logits[range(4), TARGETS] = 4, torch.tensor([1.0, 3, 4, 5])
    hinges = score_of(PoincareDistance(), logits) - score_of(
        PoincareTriplet(triplet_weight=2), logits
    )
    expected = 2 * ((4 - logits[range(4), TARGETS]) / logits.norm(dim=1) + 0.007).relu()
    assert hinges == pytest.approx(expected.tolist(), abs=1e-5)
    assert hinges[3] == 0


def test_llta_without_augmentation_sums_the_gradient_here_and_a_full_step_on():
    plain = {"steps": 1, "augmented": 0, "tuning_rounds": 0, "tasks": 1, "meta_rounds": 1}
    for gamma in (1, 0.5):
        model = with_damped(tiny.resnet(), [f"layer{n}.1.bn2" for n in (1, 2, 3, 4)], gamma)
        here = loss_gradient(IMAGES, model)
        expected = stepped(IMAGES, here + loss_gradient(IMAGES + EPS * here.sign(), model))
        result = attack("llta", tiny.resnet(), start_gamma=gamma, **plain)
        assert_same(result, expected, attack("fgsm", tiny.resnet()), least=0.98)


def test_llta_tunes_its_gammas_towards_a_shorter_gradient():
    batch = small_batch(tl.load_model(tiny.resnet()))
    gammas = MetaGradient(tuning_rounds=10)._tuned_gammas(
        lambda each: each[:, 0] - each[:, 1], batch
    )
    assert (gammas[:, 0] < 0.3).all()
    assert (gammas[:, 1] > 0.7).all()


def test_bayes_with_no_spread_attacks_its_mean_and_otherwise_draws_afresh():
    model = tiny.resnet()
    trained = tl.train("bayes", model, PHOTOS, epochs=3, batch_size=10, rate=0.01, **PLAIN)
    result = attack("bayes", model, trained=trained, steps=1, spread=0, models=2)
    assert_same(result, attack("fgsm", with_weights(trained, "mean")), attack("fgsm", model))

    batch, part = small_batch(tl.load_model(model)), GaussianWeights(trained=trained)
    first, second = (part.weights(0, batch)["conv1.weight"] for _ in range(2))
    deviation = trained.tensors["variance/conv1.weight"].sqrt()
    assert ((first - second) / deviation).std() == pytest.approx(1.5 * 2**0.5, rel=0.1)


def test_bayes_fine_tunes_along_the_gradient_plus_its_change():
    model, photo = tiny.smooth(), IMAGES[:1].maximum(IMAGES[:1].flip(3))
    settings = {"epochs": 1, "rate": 0.1, "weight_decay": 0, "train_norms": False}
    trained = tl.train("bayes", model, photo, TARGETS[:1], **settings, **PLAIN)

    def gradient(weights):
        vector_to_parameters(weights, model.parameters())
        loss = F.cross_entropy(model(photo), TARGETS[:1])
        return parameters_to_vector(torch.autograd.grad(loss, list(model.parameters())))

    start = parameters_to_vector(model.parameters()).detach()
    here = gradient(start)
    expected = start - 0.1 * (here + (gradient(start + 0.1 * here / here.norm()) - here) / 0.1)
    found = parameters_to_vector(trained.tensors[f"mean/{key}"] for key in MODEL.state_dict())
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


def test_lea2_sums_three_models_losses_from_a_noisy_start():
    model = tiny.resnet()
    trained = tl.train("lea2", model, PHOTOS, epochs=2, attack_steps=1, **PLAIN)
    total = sum(loss_gradient(IMAGES, with_weights(trained, group)) for group in trained.groups)
    result = attack("lea2", model, trained=trained, steps=1, start_noise=0)
    assert len(trained.groups) == 3
    assert_same(result, stepped(IMAGES, total), attack("fgsm", model))
    start = GaussianStart()(small_batch(tl.load_model(model)))
    assert (start - IMAGES).std() == pytest.approx(0.1, rel=0.03)


def test_lea2_s_training_makes_a_model_more_robust():
    model, photos = tiny.smooth(), tiny.images(32, seed=4)
    labels = tiny.answers(model, photos)
    trained = tl.train("lea2", model, photos, epochs=10, attack_steps=2, **PLAIN)
    robust = tiny.smooth()
    robust.load_state_dict(trained.state("robust-1", IMAGES.device))
    before, after = (
        F.cross_entropy(each(attack("ifgsm", each, labels, photos, eps=8 / 255)), labels)
        for each in (model, robust)
    )
    assert after < 0.7 * before


def test_adaea_weights_each_image_s_members_and_masks_disputed_pixels():
    models = [tiny.smooth(seed) for seed in range(3)]
    own = [loss_gradient(IMAGES, model) for model in models]

    def loss(judge, member):
        return F.cross_entropy(
            models[judge](stepped(IMAGES, own[member])), LABELS, reduction="none"
        )

    gains = [sum(loss(i, k) / loss(i, i) for i in range(3) if i != k) for k in range(3)]
    weights = (10 * torch.stack(gains)).softmax(0).detach()[..., None]
    fused = loss_gradient(IMAGES, lambda x: (weights * torch.stack([m(x) for m in models])).sum(0))
    kept = sum(F.cosine_similarity(own[k], own[k - 1]) for k in range(3)) / 3 >= -0.3
    assert not kept.all()
    unmasked = attack("adaea", models, steps=1, least_agreement=-1)
    assert_same(attack("adaea", models, steps=1), stepped(IMAGES, kept[:, None] * fused), unmasked)
    assert_same(
        attack("adaea", models, sharpness=0, least_agreement=-1), attack("ens", models), unmasked
    )


@pytest.mark.parametrize("impersonate", [True, False])
def test_genap_stays_on_its_patch_and_its_manifold_and_moves_the_embedding(impersonate):
    mask = torch.zeros(32, 32, dtype=torch.bool)
    mask[8:24, 8:24] = True
    flat_colours = nn.Sequential(nn.Sigmoid(), nn.Unflatten(1, (3, 1, 1)))
    targets = IMAGES.roll(1, 0) if impersonate else None
    run = partial(tl.method("genap").own_call, flat_colours, MODEL, IMAGES, mask, torch.zeros(4, 3))
    start, result = run(targets, steps=1, rate=1e-6), run(targets, steps=30, rate=0.2)
    assert torch.equal(result[..., ~mask], IMAGES[..., ~mask])
    assert (result[..., mask].std(2) < 1e-6).all()
    wanted = MODEL(IMAGES if targets is None else targets)
    before, after = (F.cosine_similarity(MODEL(each), wanted) for each in (start, result))
    assert (after > before).all() if impersonate else (after < before).all()
    with pytest.raises(tl.InputError, match="own_call"):
        attack("genap")
