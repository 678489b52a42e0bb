"""The public call that trains what a method needs."""

from typing import Any

import torch
from torch import Tensor

from transfer_lib.core import runtime
from transfer_lib.core.errors import InputError, require
from transfer_lib.core.provenance import FORMAT_VERSION, versions
from transfer_lib.data.imageset import Classes, ImageSet, as_image_set
from transfer_lib.engine.recipe import Method, Recipe, as_recipe
from transfer_lib.engine.settings import plain
from transfer_lib.models.label_space import check_labels_on_sample, check_width
from transfer_lib.models.loading import Model, load_model
from transfer_lib.models.prediction import predict
from transfer_lib.registry import method as method_named
from transfer_lib.training.session import Session, Training
from transfer_lib.training.trained import Trained


@torch.inference_mode(False)
def train(
    method: str | Method,
    surrogate: Model,
    images: Tensor | ImageSet,
    labels: Classes | None = None,
    *,
    seed: int = 0,
    precision: str = "auto",
    device: runtime.Device = None,
    check_labels: bool = True,
    **settings: Any,
) -> Trained:
    """Train what a method needs, on photos apart from those that it will attack.

    `settings` are those of `tl.method(id).training`, whose defaults are the paper's. Without
    labels, the surrogate's clean predictions stand in. The surrogate itself is never changed.
    """
    record = method_named(method) if isinstance(method, str) else method
    recipe = configured_training(record, settings)
    training = recipe.every(Training)[0]
    data, model = as_image_set(images, labels), load_model(surrogate)
    where = runtime.choose_device(device)
    precision = runtime.choose_precision(precision, where)
    classes = predict(model, data, device=where).argmax(1) if data.labels is None else data.labels

    session = Session(record.id, model, data, classes, where, precision)
    with runtime.isolated(where, seed):
        tuned = session.frozen().tuned
        check_width(model.name, tuned.classes, data, None)
        if check_labels:
            check_labels_on_sample(tuned, data, where)
        tensors = training(session)
    require(
        all(tensor.isfinite().all() for tensor in tensors.values()),
        f"Training {record.id} diverged at rate={training.rate:g}. Lower it.",
    )
    return Trained(
        tensors,
        {
            "format": FORMAT_VERSION,
            "method": record.id,
            "settings": plain(recipe.settings),
            "as_published": training == record.training,
            "seed": seed,
            "passes": sum(each.passes for each in session.surrogates),
            "losses": [round(float(loss), 5) for loss in session.losses],
            "surrogate": tuned.identity,
            "data": data.describe(),
            "labels": "predicted" if data.labels is None else "given",
            "device": runtime.describe_device(where),
            "precision": precision,
            "versions": versions(),
        },
    )


def configured_training(method: Method, settings: dict[str, Any]) -> Recipe:
    if method.training is None:
        raise InputError(f"{method.id} has nothing to train. Pass it straight to tl.attack.")
    return as_recipe(method.training).configure(settings, ("seed", "precision", "device"))
