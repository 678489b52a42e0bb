"""Stage: what one attack takes from the training photos: weights, guides and targets."""

from pathlib import Path

import torch

from transfer_lib.core.errors import require
from transfer_lib.core.files import clear, whole, write_json
from transfer_lib.core.pixels import digests
from transfer_lib.data import nips17, samples
from transfer_lib.data.folder import load_images
from transfer_lib.data.imageset import ImageSet, as_image_set
from transfer_lib.data.storage import save_images
from transfer_lib.models.classifier import Classifier
from transfer_lib.models.prediction import predict
from transfer_lib.pipeline.layout import Layout, run_stage
from transfer_lib.pipeline.planned import Plan, clean_photos, planned_models, read_plan
from transfer_lib.trainer import train as train_method

_TARGET_CLASSES = 4
_GUIDES_PER_CLASS = 20


def train(profile: str, name: str) -> None:
    """Train on the profile's training photos, which may not be among those reported on."""
    layout = Layout(profile)
    plan = read_plan(layout, "training", name)
    photos, reported = _photos(plan["data"], layout.root), clean_photos(layout, None)
    shared = _digests(photos) & _digests(reported)
    require(not shared, f"{len(shared)} training photos are also reported on. Keep the two apart.")
    (model,), settings, target = planned_models([plan["surrogate"]]), plan["settings"], None

    with whole(clear(layout.artifacts / "trained" / name)) as draft:
        draft.mkdir()
        if plan["targeted"]:
            # Such an attack can only aim at a class of which there are training photos.
            labels = _labels(photos, model)
            common = labels.bincount().argsort(descending=True, stable=True)
            common = common[: min(len(labels.unique()), _TARGET_CLASSES)]
            require(len(common) > 1, "The training photos must be of two classes or more.")
            target = _taking_turns(common, _labels(reported[: plan["count"]], model)).tolist()
            settings |= {"classes": common.tolist()} if plan["takes_classes"] else {}
            if plan["takes_guides"]:
                rows = [(labels == each).nonzero()[:_GUIDES_PER_CLASS, 0] for each in common]
                guides = as_image_set(photos, labels).take(torch.cat(rows).tolist())
                save_images(draft / "guides", guides)
        write_json(draft / "targets.json", target)
        if plan["method"]:
            trained = train_method(plan["method"], model, photos, **plan["options"], **settings)
            trained.save(draft / "weights.safetensors")


def _photos(data: Plan, root: Path) -> ImageSet:
    first, size = data.get("skip", 0), data["size"]
    last = first + data["count"] if "count" in data else None
    if data["source"] == "samples":
        photos = samples.sample_crops(last or 64, size)
    elif data["source"] == "nips17":
        photos = nips17.nips17(last or 1000, size=size)
    else:
        photos = load_images(root / Path(data["source"]).expanduser(), size=size)
    require(
        (last or 0) <= len(photos),
        f"training.data asks for {last} photos, but {data['source']} has {len(photos)}.",
    )
    return photos[first:last]


def _digests(photos: ImageSet) -> set[bytes]:
    return {each for _, images in photos.batches(16) for each in digests(images)}


def _labels(photos: ImageSet, model: Classifier) -> torch.Tensor:
    return predict(model, photos).argmax(1) if photos.labels is None else photos.labels


def _taking_turns(classes: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    turn = torch.arange(len(labels))
    return classes[(turn + (classes[turn % len(classes)] == labels)) % len(classes)]


if __name__ == "__main__":
    run_stage(train)
