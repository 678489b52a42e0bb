"""What sets each generator apart from the others."""

import math
from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

import transfer_lib as tl
from tests import tiny
from tests.attacks.cases import GENERATORS
from tests.attacks.test_devices import NOT_DETERMINISTIC
from tests.generators.lessons import EPS, IMAGES, lesson_of, terms_of
from transfer_lib.attacks.conditional.cag import activation_map
from transfer_lib.attacks.generators.ada import attention
from transfer_lib.attacks.generators.ttp import two_way_kl
from transfer_lib.checking.watching import Operations
from transfer_lib.generators.generator import NO_AIM
from transfer_lib.generators.lesson import Learner

with tiny.seeded(0):
    CHANGE = EPS * torch.randn_like(IMAGES[:1]).sign()
MOVED = (IMAGES + CHANGE).clamp(0, 1)


def close(value):
    return pytest.approx(value.item() if torch.is_tensor(value) else value, rel=1e-3, abs=1e-5)


@pytest.mark.parametrize("targets", [(), (3,)])
def test_gap_takes_the_log_of_the_loss_towards_the_least_likely_class_or_the_target(targets):
    model = tiny.resnet()
    wanted = torch.full((4,), 3) if targets else model(IMAGES).argmin(1)
    expected = F.cross_entropy(model(MOVED), wanted).log()
    assert terms_of("gap", CHANGE, targets) == {"log cross-entropy": close(expected)}


def test_guap_shares_its_loss_between_fooling_and_the_first_layer_s_energy():
    model = tiny.resnet()
    fooling = -F.cross_entropy(model(MOVED), tiny.answers(model, IMAGES))
    energy = model.bn1(model.conv1(MOVED)).relu().flatten(1).norm(dim=1).log().mean()
    assert terms_of("guap", CHANGE, fooling_share=1) == {
        "fooling": close(fooling),
        "first layer": 0,
    }
    assert terms_of("guap", CHANGE)["first layer"] == close(-0.3 * energy)


def test_cda_s_loss_is_log_k_at_the_clean_image_and_reads_the_change_in_logits():
    model = tiny.resnet()
    assert terms_of("cda", 0)["cross-entropy"] == close(-math.log(tiny.CLASSES))
    expected = F.cross_entropy(model(MOVED) - model(IMAGES), tiny.answers(model, IMAGES))
    assert terms_of("cda", CHANGE)["cross-entropy"] == close(-expected)
    assert terms_of("cda", CHANGE, relativistic=False)["cross-entropy"] != close(-expected)


def test_ltp_s_loss_is_zero_at_the_clean_image_and_blind_to_later_layers():
    other = tiny.resnet()
    other.layer4 = tiny.resnet(1).layer4
    assert terms_of("ltp", 0) == {"feature distance": close(0)}
    assert terms_of("ltp", CHANGE) == terms_of("ltp", CHANGE, model=other)
    assert terms_of("ltp", CHANGE)["feature distance"] < -1e-3


def test_advgan_s_hinge_acts_only_beyond_its_bound():
    training, lesson = lesson_of("advgan", 0.4 * CHANGE)
    inside = training.losses(lesson)["hinge"]
    assert inside == 0
    assert not torch.autograd.grad(inside, lesson.generator.change)[0].any()
    beyond = (MOVED - IMAGES).flatten(1).norm(dim=1).mean() - 0.5 * CHANGE.norm()
    assert terms_of("advgan", CHANGE)["hinge"] == close(0.1 * beyond)


def test_advgan_s_discriminator_learns_to_tell_and_leaves_the_generator_alone():
    training, lesson = lesson_of("advgan", 3 * CHANGE, rate=0.01, eps=3 * EPS)
    before = training.losses(lesson)["realism"]
    for _ in range(100):
        lesson.kept.optimiser.zero_grad()
        training.opponent_losses(lesson)["discriminator"].backward()
        lesson.kept.optimiser.step()
    assert lesson.generator.change.grad is None
    assert lesson.kept.network(IMAGES).mean() > 0.7 > 0.3 > lesson.kept.network(lesson.made).mean()
    assert training.losses(lesson)["realism"] != before


@given(st.integers(0, 1000))
def test_ttp_s_divergence_is_both_kl_divergences(seed):
    one, other = torch.randn(2, 3, 7, generator=torch.Generator().manual_seed(seed))
    p, q = (torch.distributions.Categorical(logits=each) for each in (one, other))
    expected = (
        torch.distributions.kl_divergence(p, q) + torch.distributions.kl_divergence(q, p)
    ).mean()
    assert two_way_kl(one, other).item() == close(expected)
    assert two_way_kl(one, other) == two_way_kl(other, one)


def test_ttp_s_terms_vanish_only_when_every_view_has_the_guides_logits():
    constant = tiny.resnet()
    constant.fc.weight.data.zero_()
    assert terms_of("ttp", CHANGE, (3,), constant) == {"distribution": 0, "neighbourhood": 0}
    assert min(terms_of("ttp", CHANGE, (3,)).values()) > 0
    assert lesson_of("ttp", CHANGE, (3,))[1].kept.ids == ("0", "1")


def test_ada_s_diversity_is_zero_for_a_generator_that_ignores_its_code():
    assert terms_of("ada", CHANGE)["diversity"] == close(0)
    assert terms_of("ada")["diversity"] < -1e-3
    assert terms_of("ada", 0)["attention"] == close(0)


def test_ada_s_attention_is_each_channel_s_weighted_map_at_unit_length():
    _, lesson = lesson_of("ada")
    outputs = lesson.surrogates[0](IMAGES, lesson.layers)
    weights = tiny.resnet().fc.weight[lesson.cue.labels]
    expected = F.normalize(weights[:, :, None] * outputs.features[0].flatten(2), dim=2)
    assert torch.allclose(attention(outputs, lesson.cue.labels), expected, atol=1e-4)


def test_m3d_s_twins_must_start_apart_and_train_to_disagree():
    assert terms_of("m3d", CHANGE, (3,), twin_noise=0)["discrepancy"] == 0
    training, lesson = lesson_of("m3d", CHANGE, (3,), surrogate_rate=0.05)
    before = training.losses(lesson)["discrepancy"]
    assert training.opponent_losses(lesson)["surrogates' discrepancy"].item() == close(-before)
    for _ in range(3):
        lesson.kept.optimiser.zero_grad()
        training.opponent_losses(lesson)["surrogates' discrepancy"].backward()
        lesson.kept.optimiser.step()
    assert -training.opponent_losses(lesson)["surrogates' discrepancy"] > before > 0


def test_cgattack_s_entropy_is_the_log_volume_of_its_map():
    _, lesson = lesson_of("cgattack", side=4, levels=1)
    with tiny.seeded(0):
        for weight in lesson.generator.parameters():
            weight.data.normal_(std=0.1)
        noise = torch.randn(1, 48)

    def sample(noise):
        return lesson.generator.sample(IMAGES[:1, :, :4, :4], lesson.cue.with_noise(noise))

    jacobian = torch.autograd.functional.jacobian(lambda z: sample(z)[0].flatten() / EPS, noise)
    assert sample(noise)[1].item() + math.log(4) == close(jacobian[:, 0].slogdet()[1] / 48)


def test_gappp_trains_its_zero_code_untargeted_and_never_as_a_class():
    training, lesson = lesson_of("gappp", CHANGE, (0, 1))
    lesson.cue = replace(lesson.cue, aim=torch.full((4,), NO_AIM))
    assert not lesson.cue.one_hot(2).any()
    assert training.losses(lesson)["log cross-entropy"].item() == close(
        terms_of("gap", CHANGE)["log cross-entropy"]
    )


@pytest.mark.parametrize("gated", [True, False])
def test_man_s_target_acts_only_through_its_gates_or_channels(gated):
    _, lesson = lesson_of("man", targets=(0, 1), gated=gated)
    generator, other = lesson.generator.eval(), replace(lesson.cue, aim=1 - lesson.cue.aim)
    assert not torch.equal(generator(IMAGES, lesson.cue), generator(IMAGES, other))
    if gated:
        generator.label[2].bias.data.fill_(100)
    else:
        generator.label.weight.data[:, -2:] = 0
    assert torch.equal(generator(IMAGES, lesson.cue), generator(IMAGES, other))


def test_cag_trains_only_the_pictures_of_the_batch_s_classes():
    training, lesson = lesson_of("cag", targets=(0, 1, 2, 3, 4))
    sum(training.losses(lesson).values()).backward()
    labels, targets = (
        set(each.weight.grad.any(1).nonzero()[:, 0].tolist())
        for each in (lesson.generator.label_pictures, lesson.generator.target_pictures)
    )
    assert (labels, targets) == (set(lesson.cue.labels.tolist()), {0, 1, 2, 3})


def test_a_class_activation_map_averages_to_its_logit():
    model, images = tiny.resnet(), tiny.images(4, (64, 64))
    maps = activation_map(model.forward_features(images), model.fc.weight[[3] * 4])
    assert torch.allclose(maps.mean(1) + model.fc.bias[3], model(images)[:, 3], atol=1e-5)


@pytest.mark.parametrize("name", GENERATORS)
def test_a_training_step_stays_on_its_device_with_deterministic_operations(name):
    targeted = tl.method(name).goal == "targeted" or name == "gappp"
    training, lesson = lesson_of(name, targets=(1,) if targeted else (), device="meta", epochs=1)
    with tiny.seeded(0), Operations() as operations:
        sum(training.losses(lesson).values()).backward()
        if isinstance(lesson.kept, Learner):
            sum(training.opponent_losses(lesson).values()).backward()
    assert all(each.grad.is_meta for each in lesson.generator.parameters())
    assert not operations.mixed
    assert not operations.names & NOT_DETERMINISTIC
