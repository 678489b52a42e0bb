"""Turning a plan back into models, targets and an attack."""

from typing import Any

from transfer_lib.core.errors import require
from transfer_lib.core.files import read_json
from transfer_lib.core.provenance import FORMAT_VERSION, Record
from transfer_lib.core.runtime import choose_device, describe_device
from transfer_lib.data.imageset import Classes, ImageSet, as_classes
from transfer_lib.data.storage import read_stored
from transfer_lib.engine.request import Request
from transfer_lib.models.classifier import Classifier
from transfer_lib.models.label_space import check_model
from transfer_lib.models.loading import load_model
from transfer_lib.models.prediction import targets_for
from transfer_lib.pipeline.layout import Layout
from transfer_lib.registry import recipe_for
from transfer_lib.runs.jobs import Job

Plan = dict[str, Any]


def read_plan(layout: Layout, kind: str, name: str) -> Plan:
    plan: Plan = read_json(layout.made(layout.artifacts / "plan" / kind / f"{name}.json"))
    return plan


def plan_record(plan: Plan) -> Record:
    """A stage that is run by hand may have another device than its plan had."""
    kept = {key: value for key, value in plan.items() if key != "sources"}
    return {"format": FORMAT_VERSION} | kept | {"device": describe_device(choose_device())}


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


def planned_job(plan: Plan, clean: ImageSet, target: Classes | None = None) -> Job:
    models = planned_models(plan["surrogates"])
    if plan["targeted"] and target is None:
        target = targets_for(models[0], clean)
    targets = None if target is None else as_classes(target, len(clean), "target")
    for model in models:
        check_model(model, clean, targets, accuracy=True)
    queried = {"victim": planned_models([plan["victim"]])[0]} if "victim" in plan else {}
    request = Request(**plan["options"], settings=plan["settings"] | queried)
    return Job(recipe_for(plan["method"]), request, models, clean, targets)
