"""What a method needs beside a model and images, in the smallest form that runs."""

from collections.abc import Sequence
from typing import Any

import torch

import transfer_lib as tl
from transfer_lib.checking import specimens
from transfer_lib.checking.cases import brief_settings, is_generator
from transfer_lib.data.imageset import as_image_set
from transfer_lib.models.unusual import CapsuleNetwork, SpikingNetwork


def arguments_for(
    method: tl.Method, cnns: Sequence[Any], vit: Any, images: torch.Tensor, **options: Any
) -> dict[str, Any]:
    """Arguments of `tl.attack`, with made-up labels."""
    labels = torch.arange(len(images))
    photos = as_image_set(images, labels)
    unusual = {"capsules": CapsuleNetwork, "spikes": SpikingNetwork}.get(method.needs)
    models = [specimens.unusual(unusual)] if unusual else [vit] if method.needs == "a ViT" else cnns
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
