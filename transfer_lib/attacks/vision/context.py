"""Context-aware attack: relabel one object, and plan a scene in which its new label belongs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from transfer_lib.core.errors import require
from transfer_lib.engine.parts import Schedule, at_least
from transfer_lib.engine.recipe import Method
from transfer_lib.modalities.detectors import Detector, overlaps
from transfer_lib.modalities.job import Job
from transfer_lib.modalities.models import Witness
from transfer_lib.modalities.objects import Context, Objects, Relabel
from transfer_lib.modalities.parts import Preparation, Prepared
from transfer_lib.modalities.scene_loss import SceneLoss, planned, reached
from transfer_lib.training.trained import State, grouped

_LEAST_SHARE = 0.05


@dataclass(frozen=True)
class CountContext(Preparation):
    uses_aims = False

    context: Any = None  # other scenes to count in, whose photos are never read

    def counted(self, job: Job) -> Context:
        found = Context.of((job.data if self.context is None else self.context).truths or ())
        job.notes["names"] = found.names
        return found

    def __call__(self, job: Job) -> State:
        return grouped("context", self.counted(job).tensors)


@dataclass(frozen=True)
class Planner(Prepared):
    """It draws the detectors towards a whole planned scene."""

    task, goal = "detection", "targeted"

    def plan(self, scene: Objects, aim: Relabel, context: Context, rng: Any) -> Objects:
        raise NotImplementedError

    def __call__(self, job: Job) -> Iterator[Tensor]:
        context = Context(self.trained.record["names"], self.state(job, "context"))
        data = job.data
        rows = zip(data.truths or (), data.aims or (), job.generators("plan"), strict=True)
        plans = [self.plan(scene, aim, context, rng) for scene, aim, rng in rows]
        return job.on(replace(data, aims=plans)).climb()


@dataclass(frozen=True)
class WithHelpers(Planner):
    trained_by, tied_to_surrogate = ("context", "zqa"), False

    helpers: int = 3
    random_helpers: bool = False  # the control: helpers of any class
    victim: Any = None  # with one, plans of 0 helpers and up are tried on it in turn

    def __post_init__(self) -> None:
        super().__post_init__()
        at_least(self, helpers=0)
        require(isinstance(self.victim, Detector | None), "Load victim= with tl.detection.model.")

    def plan(self, scene: Objects, aim: Relabel, context: Context, rng: Any) -> Objects:
        """Other objects become helpers, the largest first, and then new boxes do."""
        scene, target = planned(scene, aim), context.number.get(aim.label)
        if target is None or not context.together[target].any():
            return scene  # nothing is known to go with it
        shares = context.together[target] / context.together[target].sum()
        odds = np.where(shares >= min(_LEAST_SHARE, shares.max()), shares, 0).astype(float)
        odds = np.ones_like(odds) if self.random_helpers else odds
        largest = scene.sides.prod(1).argsort(descending=True, stable=True)
        others = largest[overlaps(scene.boxes[largest], aim.box)[0] <= 0.99].tolist()
        labels, boxes = list(scene.labels), [scene.boxes]
        for number in range(self.helpers):
            helper = rng.choice(len(odds), p=odds / odds.sum())
            if number < len(others):
                labels[others[number]] = context.names[helper]
                continue
            distance, angle = (
                rng.normal(*context.distances[target, helper]),
                rng.uniform(0, 2 * np.pi),
            )
            half = context.sides[helper] / 2
            centre = aim.box.view(2, 2).mean(0).numpy() + distance * np.array(
                [np.cos(angle), np.sin(angle)]
            )
            centre = centre.clip(half, 1 - half)
            labels.append(context.names[helper])
            boxes.append(torch.tensor([[*(centre - half), *(centre + half)]], dtype=torch.float32))
        return Objects(torch.cat(boxes), tuple(labels))

    def __call__(self, job: Job) -> Iterator[Tensor]:
        if self.victim is None:
            return super().__call__(job)
        ask, aims = Witness(self.victim, job.form, job.device), job.data.aims or ()
        made, left = dict[int, Tensor](), list(range(len(job.data)))
        job.notes["queries"] = queries = [0] * len(left)
        for helpers in range(self.helpers + 1):
            tried = [*replace(self, helpers=helpers, victim=None)(job.on(job.data.take(left)))]
            for row, image, output in zip(list(left), tried, ask(tried), strict=True):
                made[row], queries[row] = image, helpers + 1
                if reached(self.victim.objects(output), aims[row]):
                    left.remove(row)
            if not left:
                break
        return iter(made.values())


METHOD = Method(
    id="context",
    name="Context-aware attack",
    parts=(WithHelpers(), SceneLoss(), Schedule(steps=50, least_step=1 / 15)),
    training=CountContext(),
    section="5.1",
    paper="Cai et al., AAAI 2022",
    paper_settings={"eps": 30 / 255},
    fidelity="stand-in",
    note="It uses DETR's loss on every detector. A new box takes its class's mean size. Without "
    "victim= it runs one plan, and asks the victim nothing.",
    erratum="The survey leaves out that the paper tries its plans in turn on the victim, which "
    "takes a few queries.",
)
