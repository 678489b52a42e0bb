"""How much the parts of a perturbation depend on each other (Wang et al., arXiv 2010.04055)."""

import torch
from torch import Tensor

from transfer_lib.attacks.components.ir import LessInteraction, cell_mask
from transfer_lib.core.errors import require
from transfer_lib.core.pixels import digests
from transfer_lib.core.runtime import Device
from transfer_lib.data.imageset import Classes, ImageSet, as_image_set
from transfer_lib.engine.randomness import Draws
from transfer_lib.models.label_space import check_width
from transfer_lib.models.loading import Model, load_model
from transfer_lib.models.prediction import Predictor


def interaction(
    model: Model,
    adversarial: Tensor | ImageSet,
    data: Tensor | ImageSet,
    labels: Classes | None = None,
    *,
    sets: int = 32,
    seed: int = 0,
    device: Device = None,
) -> Tensor:
    """For each image, v(all) - v(inside) - v(outside) + v(none), over random sets of grid cells.

    v is the lead of the best wrong class over the label, in logits, with that part of the
    perturbation applied. A linear model gives 0.
    """
    clean, attacked, model = (
        as_image_set(data, labels),
        as_image_set(adversarial),
        load_model(model),
    )
    require(sets > 0, f"sets must be 1 or more, not {sets}.")
    require(
        len(clean) == len(attacked) and clean.load([0]).shape == attacked.load([0]).shape,
        "The adversarial images must match the clean ones in number and size.",
    )
    ask, found = Predictor(model, device), []
    for rows, before in clean.batches(16):
        after = attacked.load(range(len(clean))[rows])
        none, whole = ask(as_image_set(before)), ask(as_image_set(after))
        check_width(model.name, none.shape[1], clean, None)
        truth = (none.argmax(1) if clean.labels is None else clean.labels[rows])[:, None]
        rival = whole.scatter(1, truth, -torch.inf).argmax(1, keepdim=True)
        draws, total = Draws(seed, "cells", digests(before), before.device), whole + none
        for _ in range(sets):
            inside = cell_mask(draws, before, LessInteraction.grid, LessInteraction.cells) > 0
            for mask in (inside, ~inside):
                total -= ask(as_image_set(after.where(mask, before))) / sets
        found.append((total.gather(1, rival) - total.gather(1, truth))[:, 0])
    return torch.cat(found)
