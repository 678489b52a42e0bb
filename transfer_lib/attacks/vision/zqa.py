"""Zero-query attack: one plan that a co-occurrence check accepts, and that is easy to reach."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from transfer_lib.attacks.vision.context import CountContext, Planner
from transfer_lib.engine.parts import Schedule, at_least
from transfer_lib.engine.recipe import Method
from transfer_lib.modalities.detectors import overlaps
from transfer_lib.modalities.job import Job
from transfer_lib.modalities.objects import SAME_PLACE, Context, Objects, Relabel
from transfer_lib.modalities.scene_loss import SceneLoss, reached
from transfer_lib.training.trained import State, grouped


@dataclass(frozen=True)
class MeasureSuccess(CountContext):
    """How often each class can be turned into each other, on the surrogate."""

    uses_steps = True

    trials: int = 100  # scenes, in each of which every object is given a class at random

    def __post_init__(self) -> None:
        at_least(self, trials=1)

    def __call__(self, job: Job) -> State:
        context, model = self.counted(job), job.models[0]
        names = [each for each in context.names if each in model.names]
        trial = job.on(job.data[: self.trials])
        scenes = list(trial.data.truths or ())
        plans = [
            Objects(scene.boxes, tuple(rng.choice(names, len(scene)).tolist()))
            for scene, rng in zip(scenes, trial.generators("trial"), strict=True)
        ]
        made = [*job.on(replace(trial.data, aims=plans)).climb()]
        hits, tries = np.zeros((2, len(context.names), len(context.names)))
        outputs = job.on(replace(trial.data, inputs=made)).outputs()
        for scene, plan, output in zip(scenes, plans, outputs, strict=True):
            found = model.objects(output)
            for box, old, new in zip(scene.boxes, scene.labels, plan.labels, strict=True):
                if old in context.number and old != new:
                    pair = context.number[old], context.number[new]
                    hits[pair] += reached(found, Relabel(box, new))
                    tries[pair] += 1
        # Few pairs are tried often, so each leans on its new class's rate.
        typical = (hits.sum(0) + 0.5) / (tries.sum(0) + 1)
        success = np.maximum((hits + 2 * typical) / (tries + 2), np.eye(len(hits)))
        return grouped("context", context.tensors | {"success": torch.tensor(success).float()})


@dataclass(frozen=True)
class ConsistentPlan(Planner):
    trained_by = ("zqa",)

    def plan(self, scene: Objects, aim: Relabel, context: Context, rng: Any) -> Objects:
        success, chosen = context.tensors["success"].cpu().numpy(), {aim.label}
        near, labels = overlaps(scene.boxes, aim.box)[0] >= SAME_PLACE, []
        for old, close in zip(scene.labels, near, strict=True):
            rates = success[context.number[old]] if old in context.number else success.mean(0)
            ranked = (context.names[each] for each in np.argsort(-rates, kind="stable"))
            allowed = (each for each in ranked if context.allows({*chosen, each}))
            labels.append(aim.label if close else next(allowed, aim.label))
            chosen.add(labels[-1])
        return Objects(scene.boxes, tuple(labels))


METHOD = Method(
    id="zqa",
    name="Zero-query attack",
    parts=(ConsistentPlan(), SceneLoss(), Schedule(steps=50, least_step=1 / 15)),
    training=MeasureSuccess(),
    section="5.1",
    paper="Cai et al., CVPR 2022",
    paper_settings={"eps": 30 / 255},
    fidelity="scaled down",
    note="It follows a summary, since no code is known. The table of success rates comes from "
    "relabelling every object of a few scenes at once, and the consistent set grows greedily.",
)
