"""Stage: what one attack takes from the training photos: weights, guides and targets."""

import hashlib
import json
from pathlib import Path

import torch
from torch import Tensor

from transfer_lib.core.errors import require
from transfer_lib.core.files import clear, whole, write_json
from transfer_lib.data.imageset import as_image_set
from transfer_lib.data.storage import save_images
from transfer_lib.models.prediction import labels_or_answers
from transfer_lib.pipeline.layout import Layout, run_stage
from transfer_lib.pipeline.photos import planned_photos
from transfer_lib.pipeline.planned import Plan, clean_photos, planned_models, read_plan
from transfer_lib.trainer import train as train_method

_GUIDES_PER_CLASS = 20


def train(profile: str, name: str) -> None:
    """Train on the profile's training photos, which may not be among those reported on."""
    layout = Layout(profile)
    plan = read_plan(layout, "training", name)
    photos = planned_photos(plan["data"], layout.root, "training.data")
    reported = clean_photos(layout, None)
    shared = {*photos.digests} & {*reported.digests}
    require(not shared, f"{len(shared)} training photos are also reported on. Keep the two apart.")
    models, settings, target = planned_models(plan["surrogates"]), plan["settings"], None
    checkpoint = _checkpoint(layout, name, plan) if plan["generator"] else None

    with whole(clear(layout.artifacts / "trained" / name)) as draft:
        draft.mkdir()
        if plan["targeted"]:
            labels = labels_or_answers(models[0], photos)
            attacked = labels_or_answers(models[0], reported[: plan["count"]])
            classes = _commonest(labels, attacked, plan)
            target = _taking_turns(classes, attacked).tolist()
            settings |= {plan["aim_with"]: classes.tolist()} if plan["aim_with"] else {}
            if plan["takes_guides"]:
                rows = [(labels == each).nonzero()[:_GUIDES_PER_CLASS, 0] for each in classes]
                guides = as_image_set(photos, labels).take(torch.cat(rows).tolist())
                save_images(draft / "guides", guides)
        write_json(draft / "targets.json", target)
        if plan["method"]:
            options = plan["options"] | settings | {"checkpoint": checkpoint}
            trained = train_method(plan["method"], models, photos, **options)
            trained.save(draft / "weights.safetensors")
    if checkpoint:
        clear(checkpoint.parent)


def _checkpoint(layout: Layout, name: str, plan: Plan) -> Path:
    """Named after the plan, so that a change of settings or code starts afresh."""
    digest = hashlib.sha256(json.dumps(plan).encode()).hexdigest()
    return layout.artifacts / "checkpoints" / name / f"{digest[:16]}.safetensors"


def _commonest(labels: Tensor, attacked: Tensor, plan: Plan) -> Tensor:
    """Some attacks can only aim at a class of which there are training photos."""
    classes, counts = labels.unique(return_counts=True)
    classes = classes[counts.argsort(descending=True, stable=True)]
    if plan["generator"]:  # it may have a single target, which must then suit every photo
        classes = classes[~torch.isin(classes, attacked)]
    require(
        len(classes) >= (1 if plan["generator"] else 2),
        "The training photos have too few classes to aim at. Add photos of others.",
    )
    chosen: Tensor = classes[: plan["targets"]]
    return chosen


def _taking_turns(classes: Tensor, labels: Tensor) -> Tensor:
    turn = torch.arange(len(labels))
    return classes[(turn + (classes[turn % len(classes)] == labels)) % len(classes)]


if __name__ == "__main__":
    run_stage(train)
