"""Attacks on video models, from another video model and from image models."""

from dataclasses import dataclass, replace
from functools import partial

from transfer_lib.attacks.crosstask.dynamic_cues import cued
from transfer_lib.models.loading import load_model
from transfer_lib.studies._lab import Call, Lab, Study
from transfer_lib.studies._motions import camera_moves, motion_classifier
from transfer_lib.tasks.video import video

_STILL = {"ResNet-18": "resnet18.a1_in1k", "DeiT": "deit_tiny_patch16_224.fb_in1k"}


@dataclass(frozen=True)
class Motion(Study):
    count: int = 24
    side: int = 64
    training: int = 360
    updates: int = 150
    cue_updates: int = 150
    steps: int = 20  # of the attacks from image models

    def __call__(self, lab: Lab) -> None:
        taught = camera_moves(
            lab.other_photos(self.training // 3).images,
            self.training,
            self.side,
            lab.rng("training"),
        )
        clean = camera_moves(lab.photos.images, self.count, self.side, lab.rng("test"))
        trunks = {"pixels": None, "pixels, twin": None, "ResNet-18 features": _STILL["ResNet-18"]}
        models = [
            motion_classifier(*each, taught, self.updates, lab.device) for each in trunks.items()
        ]
        attack: Call = partial(video.attack, data=clean, **lab.options)
        in_time = {
            "ifgsm": attack("ifgsm", models[0], budget=50),
            "tt": attack("tt", models[0], shift=2),
            "tt+mi": attack("tt+mi", models[0], shift=2),
        }
        lab.score("video", video, in_time, clean, models)

        resnet, vit = (
            load_model(source, size=self.side, name=name) for name, source in _STILL.items()
        )
        cues = video.train("dynamic_cues", vit, taught, updates=self.cue_updates, **lab.options)
        stills = {
            "i2v": attack("i2v", resnet, steps=self.steps),
            "mi on a ViT": attack("mi", vit, steps=self.steps),
            "dynamic_cues+mi": attack("dynamic_cues+mi", vit, trained=cues, steps=self.steps),
        }
        lab.score("from images", video, stills, clean, [cued(vit, cues), *models[::2]])
        del stills["dynamic_cues+mi"]
        lab.score("image models", video, stills, replace(clean, truths=None), [resnet, vit])

        shown, names = (
            {"clean": clean, "tt": in_time["tt"], "i2v": stills["i2v"]},
            clean.classes or (),
        )
        lab.show("sets", [*shown])
        lab.show("models", [each.name for each in models[::2]])
        for name, data in shown.items():
            lab.show_images(f"{name}/images", data.inputs[0])
            answers = (video.judge(model, lab.device)(data[:1])[0] for model in models[::2])
            lab.show(f"{name}/said", [names[each.argmax()] for each in answers])


STUDY = Motion()
