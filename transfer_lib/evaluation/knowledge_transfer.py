"""Liang et al.'s alpha-1 and alpha-2, measured from scratch for a surrogate and its victims."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from torch import Tensor

from transfer_lib.attacking import attack
from transfer_lib.data.imageset import ImageSet
from transfer_lib.engine.recipe import Joinable
from transfer_lib.evaluation import statistics
from transfer_lib.evaluation.metrics import alpha2, deviation_ratios
from transfer_lib.models.loading import Model, load_model, load_models
from transfer_lib.models.prediction import predict


def alphas(
    method: str | Joinable,
    surrogate: Model,
    victims: Model | Sequence[Model],
    data: Tensor | ImageSet,
    **options: Any,
) -> pd.DataFrame:
    """A row per victim. `options` go to `attack`, which also runs on each victim for alpha-1.

    On unlabelled data, the models need not share their classes.
    """
    source, device = load_model(surrogate), options.get("device")
    transferred = attack(method, source, data, **options)
    source_change = predict(source, transferred, device=device) - predict(
        source, data, device=device
    )
    rows = []
    for victim in load_models(victims):
        clean = predict(victim, data, device=device)
        change = predict(victim, transferred, device=device) - clean
        own_change = predict(victim, attack(method, victim, data, **options), device=device) - clean
        ratios = deviation_ratios(change.norm(dim=1), own_change.norm(dim=1))
        rows.append(
            (victim.name, *statistics.mean(ratios.double().numpy()), alpha2(source_change, change))
        )
    return pd.DataFrame(rows, columns=["victim", "alpha1", "alpha1_low", "alpha1_high", "alpha2"])
