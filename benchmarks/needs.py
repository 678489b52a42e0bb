"""What a method needs beside a model and images, in the smallest form that runs."""

from collections.abc import Sequence
from typing import Any

import torch

import transfer_lib as tl
from transfer_lib.data.imageset import as_image_set
from transfer_lib.engine.recipe import as_recipe

_BRIEF = {
    "epochs": 1, "batch_size": 10, "rate": 1e-4, "attack_steps": 1, "train_norms": False,
    "cycles": 2, "samples_per_cycle": 1, "from_scratch": False, "temperature": 0,
}  # fmt: skip
_SMALL_GENERATOR = {
    "width": 4, "blocks": 1, "embedding_side": 8, "side": 8, "levels": 2, "depth": 1,
    "generator_steps": 1, "spread": 1.5,
}  # fmt: skip


def is_generator(method: tl.Method) -> bool:
    return any(isinstance(part, tl.Generated) for part in method.parts)


def brief_settings(method: tl.Method) -> dict[str, Any]:
    assert method.training is not None
    known = as_recipe(method.training).settings
    brief = _BRIEF | (_SMALL_GENERATOR if is_generator(method) else {})
    if method.id == "cgattack":
        del brief["spread"]
    return {key: value for key, value in brief.items() if key in known}


def arguments_for(
    method: tl.Method, cnns: Sequence[Any], vit: Any, images: torch.Tensor, **options: Any
) -> dict[str, Any]:
    """Arguments of `tl.attack`, with made-up labels."""
    labels = torch.arange(len(images))
    photos = as_image_set(images, labels)
    models = [vit] if method.needs == "a ViT" else cnns
    models = models if method.needs == "an ensemble" else models[:1]
    options["check_labels"] = False
    found = {"surrogate": models, "images": photos} | options
    if method.goal == "targeted":
        found["target"] = labels.roll(1)
    if "guides" in method.settings:
        found["guides"] = photos
    if method.training:
        settings = brief_settings(method)
        if is_generator(method) and method.goal == "targeted":
            found["target"], settings["targets"] = (labels == 0).long(), [0, 1]
        found["trained"] = tl.train(method, models[0], photos, **settings, **options)
    return found
