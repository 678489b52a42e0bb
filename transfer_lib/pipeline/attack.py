"""Stage: one attack's adversarial images."""

import torch

from transfer_lib.core.errors import require
from transfer_lib.core.files import clear, read_json
from transfer_lib.data.imageset import ImageSet
from transfer_lib.data.storage import read_stored, storing
from transfer_lib.engine.request import Request
from transfer_lib.models.classifier import Classifier
from transfer_lib.models.loading import load_model
from transfer_lib.models.prediction import predict
from transfer_lib.pipeline.layout import Layout, run_stage
from transfer_lib.registry import recipe_for


def attack(profile: str, name: str) -> None:
    """Run one planned attack, a batch at a time."""
    layout = Layout(profile)
    plan = read_json(layout.made(layout.artifacts / "plan" / "attacks" / f"{name}.json"))
    clean = read_stored(layout.made(layout.artifacts / "clean"))[: plan["count"]]
    models = [load_model(each["source"]) for each in plan["surrogates"]]
    for model, planned in zip(models, plan["surrogates"], strict=True):
        require(
            model.identity() == planned["identity"],
            f"{model.name} has changed since it was planned. Run the plan stage again.",
        )
    target = _targets(clean, models[0]) if plan["targeted"] else None
    request = Request(**plan["options"], settings=plan["settings"])
    with storing(clear(layout.artifacts / "adversarial" / name), clean) as (write, record):
        record.update(request.run(recipe_for(plan["method"]), models, clean, target, write))


def _targets(clean: ImageSet, model: Classifier) -> torch.Tensor:
    """The data's own targets, or else the class half-way round from each label."""
    if clean.targets is not None:
        return clean.targets
    logits = predict(model, clean)
    labels = logits.argmax(1) if clean.labels is None else clean.labels
    return (labels + logits.shape[1] // 2) % logits.shape[1]


if __name__ == "__main__":
    run_stage(attack)
