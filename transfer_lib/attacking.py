"""The public call that makes adversarial images."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from transfer_lib.core.errors import require
from transfer_lib.core.provenance import Provenance
from transfer_lib.core.runtime import Device
from transfer_lib.data.imageset import Classes, ImageSet, as_image_set, attach
from transfer_lib.engine.recipe import Joinable
from transfer_lib.engine.request import Request, warn_of_shortfalls
from transfer_lib.models.loading import Model, load_models
from transfer_lib.registry import recipe_for

DEFAULT = "auto"


@torch.inference_mode(False)
def attack(
    method: str | Joinable | Model | Sequence[Model] = DEFAULT,
    surrogate: Model | Sequence[Model] | Tensor | ImageSet | None = None,
    images: Tensor | ImageSet | Classes | None = None,
    labels: Classes | None = None,
    *,
    eps: float | str | None = None,
    norm: str = "linf",
    budget: float | None = None,
    steps: int | None = None,
    step_size: float | None = None,
    target: Classes | None = None,
    seed: int = 0,
    precision: str = "auto",
    device: Device = None,
    batch_size: int | None = None,
    check_labels: bool = True,
    **settings: Any,
) -> Tensor:
    """Adversarial images of the input's shape, on the 8-bit grid and within `eps` of it.

    Args:
        method: ids joined by "+", such as "dim+tim+ni", or methods and parts joined by +.
            Leave it out, as in `attack(surrogate, images)`, for our strongest: "auto".
        surrogate: anything that `load_model` takes, or a list of such for an ensemble.
        images: (N, 3, H, W) in [0, 1], or an image set, which brings its labels.
        labels: the true classes. Without any, the surrogate's clean predictions stand in.
        eps: the radius in pixel units; 16/255 by default for "linf", and required for "l2".
        norm: "linf" or "l2".
        budget: passes per image, to fit the method to. By default it runs as published.
        steps: a number of steps, in place of `budget`.
        step_size: a step's length. By default it follows eps.
        target: a class for every image, or one for all, to attack towards.
        seed: with each image's pixels, it decides that image's random draws.
        precision: "float32", "bfloat16", or "auto" for bfloat16 where the hardware has it.
            "reference" is float32 with no tuning, for comparing pixels with other code.
        device: by default a GPU, if there is one.
        batch_size: images per forward pass.
        check_labels: whether to refuse labels on which the surrogate is near chance.
        settings: the method's own, as listed in `tl.method(id).settings`.

    `record_of(result)` holds the resolved settings and the counted cost.
    """
    request = Request(
        eps=eps,
        norm=norm,
        budget=budget,
        steps=steps,
        step_size=step_size,
        seed=seed,
        precision=precision,
        device=device,
        batch_size=batch_size,
        check_labels=check_labels,
        settings=settings,
    )
    given: list[Any] = [method, surrogate, images, labels]
    if isinstance(surrogate, Tensor | ImageSet):
        require(images is None or labels is None, "The surrogate comes before the images.")
        given = [DEFAULT, method, surrogate, labels if images is None else images]
    name, source, photos, classes = given
    require(source is not None and photos is not None, "Give a surrogate, and images to attack.")
    data = as_image_set(photos, classes)
    recipe = recipe_for(name)
    models = load_models(source)
    home = photos.device if isinstance(photos, Tensor) else "cpu"
    result = torch.empty(len(data), *data.load([0]).shape[1:], dtype=torch.float32, device=home)
    record = request.run(recipe, models, data, target, result.__setitem__)
    warn_of_shortfalls(record, data)
    attach(result, Provenance(record, tuple(models), data.columns()))
    return result
