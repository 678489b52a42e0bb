"""What transfer costs in visibility, and whether an input defence takes it back."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from skimage.color import deltaE_ciede2000, rgb2lab

from transfer_lib.attacks.baselines import noise
from transfer_lib.attacks.frontier import ga
from transfer_lib.attacks.later import auto
from transfer_lib.attacks.optimisers import mi
from transfer_lib.evaluation import statistics
from transfer_lib.evaluation.defences import DEFENCES, NONE
from transfer_lib.evaluation.statistics import Estimate
from transfer_lib.experiments._study import OnPhotos, Point, Study, distortion
from transfer_lib.models.loading import load_model
from transfer_lib.models.prediction import labels_or_answers, predict


@dataclass(frozen=True)
class Stealth(OnPhotos):
    """`x` is eps out of 255, or for the measure "defended" a defence, at the largest eps."""

    photos: int = 50
    budget: int = 30
    levels: tuple[int, ...] = (2, 4, 8, 16)
    staged_steps: int = 50  # ga's own, since a stage of one or two steps seldom fools its judge
    judge: str = "mobilenetv3_small_100.lamb_in1k"  # tells ga when to stop, and is no victim

    def __call__(self, study: Study) -> Iterator[Point]:
        clean = study.photos.images
        labels = labels_or_answers(study.models[0], study.photos)

        def right(images: torch.Tensor) -> np.ndarray:
            answers = [predict(each, images).argmax(1) == labels for each in study.models[1:]]
            return np.stack(answers, 1).astype(float)

        before = {name: right(defend(clean)) for name, defend in DEFENCES.items()}

        def success(images: torch.Tensor, defence: str) -> Estimate:
            fooled = before[defence] * (1 - right(DEFENCES[defence](images)))
            return statistics.mean_rate(fooled, before[defence])

        for name, level, images, also_defended in self._attacks(study):
            undefended = success(images, NONE)
            yield Point(name, level, "success", undefended)
            labs = (rgb2lab(each.numpy(), channel_axis=1) for each in (images, clean))
            colour = deltaE_ciede2000(*labs, channel_axis=1).mean((1, 2))
            for measure, values in distortion(images, clean).assign(ciede2000=colour).items():
                yield Point(name, level, str(measure), statistics.mean(values.to_numpy(float)))
            for defence in DEFENCES if also_defended else ():
                found = undefended if defence == NONE else success(images, defence)
                yield Point(name, defence, "defended", found)
        for defence, hits in before.items():
            accuracy = statistics.mean_rate(hits, np.ones_like(hits))
            yield Point("clean accuracy", defence, "defended", accuracy)

    def _attacks(self, study: Study) -> Iterator[tuple[str, int, torch.Tensor, bool]]:
        most = max(self.levels)
        yield "noise", most, study.attack(noise.METHOD, eps=most / 255), True
        for level in self.levels:
            for method in (mi.METHOD, auto.METHOD):
                made = study.attack(method, eps=level / 255, budget=self.budget)
                yield method.id, level, made, level == most
        pair = [study.models[0], load_model(self.judge)]
        staged = study.attack(ga.METHOD, surrogate=pair, eps=most / 255, steps=self.staged_steps)
        yield f"ga, {self.staged_steps} steps", most, staged, False


EXPERIMENT = Stealth()
