"""How long an audit will take, from timing each of its models on one batch."""

import math
import time
from collections.abc import Sequence
from functools import cache

import torch

from transfer_lib.auditing.attackers import NOISE, OTHER, SAME, WHITE_BOX, Attacker
from transfer_lib.core import runtime
from transfer_lib.data.imageset import ImageSet
from transfer_lib.engine.budget import planned_passes
from transfer_lib.engine.gradient import objective_of
from transfer_lib.evaluation.defences import DEFENCES
from transfer_lib.models.classifier import Classifier
from transfer_lib.models.tuning import tune

# The share of its attacks that an attacker still has to run, on a model that is not hardened.
_USUAL_SHARE = {NOISE: 0.35, OTHER: 0.55, SAME: 0.6, WHITE_BOX: 0.08}
_SECONDS_TO_STORE_A_PIXEL = 6e-7


def estimate(
    model: Classifier,
    attackers: Sequence[Attacker],
    photos: ImageSet,
    count: int,
    radii: int,
    device: runtime.Device,
) -> str:
    where = runtime.choose_device(device)

    @cache
    def seconds(timed: Classifier, precision: str, backward: bool) -> float:
        with runtime.isolated(where):
            sample = photos.load([0]).to(where)
            tuned = tune(timed, sample, runtime.choose_precision(precision, where))
            batch = runtime.choose_batch_size(None, where, 2 * timed.pixels(sample))
            for _ in range(2):  # the first run warms up
                start, images = time.perf_counter(), sample.repeat(batch, 1, 1, 1)
                result = tuned(images.requires_grad_(backward)).sum()
                if result.requires_grad:
                    (result,) = torch.autograd.grad(result, images, materialize_grads=True)
                result.cpu()
        return (time.perf_counter() - start) / batch

    judging = len(DEFENCES) * seconds(model, "float32", False)
    judging += _SECONDS_TO_STORE_A_PIXEL * photos.load([0])[0, 0].numel()
    usual = most = 0.0
    for attacker in attackers:
        for attempt in attacker.attempts:
            models, precision = attempt.models, attempt.request.precision
            fitted = attempt.request.fitted(attempt.recipe, len(models))
            passes = planned_passes(fitted.recipe, fitted.steps, len(models)) / len(models)
            depth = 1 if objective_of(fitted.recipe).uses_logits else 0.65
            each = sum(passes * depth * seconds(m, precision, True) for m in models if passes)
            most += (total := (each + judging) * count * (1 if attempt.last_resort else radii))
            usual += total * _USUAL_SHARE[attacker.name]
    return (
        f"Auditing some {count} photos should take about {math.ceil(usual / 60)} min on this "
        f"machine, or up to {math.ceil(most / 60)} if hardly any is fooled."
    )
