"""A generator's losses, called outside the trainer."""

from dataclasses import replace

import torch

import transfer_lib as tl
from tests import tiny
from transfer_lib.checking.cases import PHOTOS, brief_settings
from transfer_lib.generators.generator import NO_AIM, Blueprint, Cue, Generator
from transfer_lib.training.session import Session

OPTIONS = {"precision": "float32", "device": "cpu", "check_labels": False}
IMAGES = tiny.images()
EPS = 16 / 255


class Adding(Generator):
    """A generator whose perturbation the test chooses."""

    def __init__(self, change):
        super().__init__(torch.nn.Identity())
        self.change = torch.nn.Parameter(change * torch.ones_like(IMAGES[:1]))

    def forward(self, images, cue):
        return self.change.expand_as(images)


def lesson_of(name, change=None, targets=(), model=None, device="cpu", **settings):
    """The training, and a lesson on IMAGES, with an untrained generator or a fixed `change`."""
    method, images = tl.method(name), IMAGES.to(device)
    training = replace(method.training, **brief_settings(method) | {"eps": EPS} | settings)
    model = tl.load_model(model or tiny.resnet())
    session = Session(name, model, PHOTOS, PHOTOS.labels, torch.device(device), "float32")
    aim = torch.arange(4) % len(targets) if targets else torch.full((4,), NO_AIM)
    cue = Cue(
        tiny.answers(model, IMAGES).to(device),
        torch.tensor(targets)[aim].to(device) if targets else None,
        aim.to(device),
        lambda size: torch.randn(4, size, device=device),
        training.eps, training.output, training.spread, training.smooth, torch.float32,
    )  # fmt: skip
    with tiny.seeded(0):
        generator = training.generator(Blueprint(tiny.CLASSES, (32, 32), len(targets)))
        surrogates = training.surrogates(session, training.layers(model))
        kept = training.prepare(session, surrogates, list(targets))
    generator = (generator if change is None else Adding(change)).to(device)
    return training, tl.Lesson(images, cue, generator, surrogates, training.layers(model), kept)


def terms_of(name, *args, **kwargs):
    training, lesson = lesson_of(name, *args, **kwargs)
    with tiny.seeded(0):
        return {term: value.item() for term, value in training.losses(lesson).items()}
