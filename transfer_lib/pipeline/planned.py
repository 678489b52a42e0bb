"""Turning a plan back into models, targets and an attack."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from transfer_lib.core.errors import require
from transfer_lib.core.files import read_json
from transfer_lib.data.imageset import ImageSet
from transfer_lib.data.storage import read_stored, storing
from transfer_lib.engine.request import Request
from transfer_lib.models.classifier import Classifier
from transfer_lib.models.loading import load_model
from transfer_lib.models.prediction import predict
from transfer_lib.pipeline.layout import Layout
from transfer_lib.registry import recipe_for

Plan = dict[str, Any]


def read_plan(layout: Layout, kind: str, name: str) -> Plan:
    plan: Plan = read_json(layout.made(layout.artifacts / "plan" / kind / f"{name}.json"))
    return plan


def planned_models(planned: list[Plan]) -> list[Classifier]:
    models = [load_model(each["source"]) for each in planned]
    for model, each in zip(models, planned, strict=True):
        require(
            model.identity() == each["identity"],
            f"{model.name} has changed since it was planned. Run the plan stage again.",
        )
    return models


def clean_photos(layout: Layout, count: int | None) -> ImageSet:
    return read_stored(layout.made(layout.artifacts / "clean"))[:count]


def with_targets(clean: ImageSet, model: Classifier) -> ImageSet:
    """The data's own targets, or else the class half-way round from each label."""
    if clean.targets is not None:
        return clean
    logits = predict(model, clean)
    labels = logits.argmax(1) if clean.labels is None else clean.labels
    return replace(clean, targets=(labels + logits.shape[1] // 2) % logits.shape[1])


def store_attack(plan: Plan, clean: ImageSet, folder: Path, target: Any = None) -> None:
    """Run a planned attack, a batch at a time."""
    models = planned_models(plan["surrogates"])
    if plan["targeted"] and target is None:
        target = with_targets(clean, models[0]).targets
    queried = {"victim": planned_models([plan["victim"]])[0]} if "victim" in plan else {}
    request = Request(**plan["options"], settings=plan["settings"] | queried)
    with storing(folder, clean) as (write, record):
        record.update(request.run(recipe_for(plan["method"]), models, clean, target, write))
