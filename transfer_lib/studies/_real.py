"""The labelled sets of the `standard` profile, as docs/studies.md lays them out."""

from pathlib import Path

import torch

from transfer_lib.core.files import read_json
from transfer_lib.modalities.examples import Examples
from transfer_lib.modalities.objects import Objects


def coco_file(sets: Path) -> Path:
    return sets / "detection" / "instances.json"


def coco_context(sets: Path) -> Examples:
    """Scenes without their photos."""
    names = {each["id"]: each["name"] for each in read_json(coco_file(sets))["categories"]}
    scenes = {}
    for scene in read_json(sets / "detection" / "context_boxes.json"):
        rows = torch.tensor(scene["boxes"]).reshape(-1, 5)
        corners = torch.cat([rows[:, 1:3], rows[:, 1:3] + rows[:, 3:]], 1)
        boxes = corners / torch.tensor([scene["width"], scene["height"]] * 2)
        labels = tuple(names[each] for each in rows[:, 0].tolist())
        scenes[str(scene["image_id"])] = Objects(boxes.clamp(0, 1), labels)
    return Examples([*scenes], [*scenes.values()])
