"""Attacks written out plainly, from their equations, to hold the library's against."""

import torch
import torch.nn.functional as F

import transfer_lib as tl
from tests import tiny
from transfer_lib.core.pixels import digests
from transfer_lib.engine.constraints import LInfinity
from transfer_lib.engine.surrogate import Outputs, Surrogate
from transfer_lib.models.tuning import tune

EPS = 16 / 255
IMAGES = tiny.images()
MODEL = tiny.smooth()
LABELS = tiny.answers(MODEL, IMAGES)
TARGETS = (LABELS + 1) % tiny.CLASSES
PLAIN = {"precision": "float32", "check_labels": False, "device": "cpu"}


def attack(method, model=MODEL, labels=LABELS, images=IMAGES, **options):
    return tl.attack(method, model, images, labels, **(PLAIN | options))


def gradient_of(score, point):
    point = point.detach().requires_grad_()
    return torch.autograd.grad(score(point).sum(), point)[0]


def loss_gradient(point, model=MODEL, labels=LABELS):
    return gradient_of(lambda x: F.cross_entropy(model(x), labels, reduction="none"), point)


def unit(gradient):
    return gradient / gradient.abs().mean((1, 2, 3), keepdim=True)


def stepped(point, direction, size=EPS):
    return (IMAGES + (point + size * direction.sign() - IMAGES).clamp(-EPS, EPS)).clamp(0, 1)


def with_damped(model, names, gamma):
    for name in names:
        model.get_submodule(name).register_forward_hook(
            lambda _, __, output: gamma * output + (1 - gamma) * output.detach()
        )
    return model


def with_weights(trained, group):
    model = tiny.resnet()
    model.load_state_dict(trained.state(group, IMAGES.device))
    return model


def small_batch(*models):
    surrogates = [Surrogate(tune(model, IMAGES[:1], "float32")) for model in models]
    ball, keys = LInfinity(EPS), digests(IMAGES)
    return tl.Batch(IMAGES, LABELS, TARGETS, ball, surrogates, 1, EPS, 0, keys, len(IMAGES))


def score_of(objective, logits):
    """What a targeted attack would raise."""
    return objective(Outputs(logits), small_batch())


def assert_same(result, expected, baseline=None, least=0.995):
    """`result` is `expected`, and `baseline` is not: otherwise the test would show nothing."""
    assert tiny.agreement(result, expected) > least
    if baseline is not None:
        assert tiny.agreement(baseline, expected) < least - 0.015


def seen_by(method, **options):
    """Every batch that the surrogate is shown, but for the pairs that tuning tries."""
    seen, model = [], tiny.smooth()
    model.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].detach().clone()))
    attack(method, model, batch_size=len(options.get("images", IMAGES)), **options)
    return [each for each in seen if len(each) > 2]
