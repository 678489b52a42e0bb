"""Stage: one of the survey's findings, tried."""

from dataclasses import replace
from importlib import import_module

import pandas as pd

from transfer_lib.core.files import clear, whole, write_json
from transfer_lib.engine.recipe import as_recipe
from transfer_lib.evaluation.score_files import write_csv
from transfer_lib.experiments._study import Study
from transfer_lib.models.prediction import targets_for
from transfer_lib.pipeline.layout import Layout, run_stage
from transfer_lib.pipeline.planned import clean_photos, plan_record, planned_models, read_plan


def experiment(profile: str, name: str) -> None:
    """Run experiments/<name>.py with the profile's photos, models and settings."""
    layout = Layout(profile)
    plan = read_plan(layout, "experiments", name)
    default = import_module(f"transfer_lib.experiments.{name}").EXPERIMENT
    (run,) = as_recipe(default).configure(plan["settings"]).every(type(default))
    photos = clean_photos(layout, plan["settings"].get("photos"))
    models = planned_models(plan["models"])
    record = plan_record(plan)
    if models:
        record["data"] = photos.describe()
        photos = replace(photos, targets=targets_for(models[0], photos))
    points = run(Study(photos, models, **plan["options"]))
    table = pd.DataFrame(
        [(*point[:3], *point.estimate) for point in points],
        columns=["series", "x", "measure", "value", "low", "high"],
    )
    with whole(clear(layout.reports / "experiments" / name)) as draft:
        draft.mkdir()
        write_csv(draft / "points.csv", table)
        write_json(draft / "record.json", record)


if __name__ == "__main__":
    run_stage(experiment)
