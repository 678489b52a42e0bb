"""Stage: one cell of the contest between `auto` and the strongest published methods."""

from dataclasses import fields

from transfer_lib.core.errors import check_keys, unknown
from transfer_lib.core.files import clear
from transfer_lib.core.fingerprint import fingerprint
from transfer_lib.core.yaml_files import read_yaml
from transfer_lib.data.nips17 import nips17
from transfer_lib.engine.request import Request
from transfer_lib.evaluation.scoring import score
from transfer_lib.models.label_space import check_model
from transfer_lib.models.loading import load_models
from transfer_lib.pipeline.layout import Layout, run_stage
from transfer_lib.pipeline.sources import source_hashes
from transfer_lib.registry import recipe_for
from transfer_lib.runs.folder import RunFolder
from transfer_lib.runs.jobs import Job
from transfer_lib.runs.runner import Runner


def contest(name: str) -> None:
    """Attack and score as stages/contest/cells.yaml says."""
    layout = Layout("contest")
    given = read_yaml(layout.root / "stages" / "contest" / "cells.yaml")
    if name not in given["cells"]:
        raise unknown("cell", name, given["cells"])
    own, defaults = given["cells"][name], given["defaults"]
    check_keys(own, f"cells.{name}", ["method"], list(defaults))
    cell, options = defaults | own, defaults["options"] | own.get("options", {})
    first, last = cell["rows"]
    photos = nips17(last)[first - 1 :]
    target = photos.targets if cell["targeted"] else None
    general = {
        each.name: options.pop(each.name) for each in fields(Request) if each.name in options
    }
    request, surrogates = Request(**general, settings=options), load_models(cell["surrogates"])
    for model in surrogates:
        check_model(model, photos, target, accuracy=request.check_labels)
    # A killed cell keeps its finished shards, unless the library has been edited since.
    code = fingerprint(source_hashes(["transfer_lib.pipeline.contest"]))
    runner = Runner(RunFolder(layout.artifacts), work=layout.artifacts / "work" / code[:16])
    clear(runner.folder.adversarial_folder(name))
    made = runner.attack(
        {name: Job(recipe_for(cell["method"]), request, surrogates, photos, target)}
    )
    results = score(made, photos, given["victims"][cell["victims"]], judge=runner)
    reports = RunFolder(layout.reports)
    clear(reports.scores_folder(name))
    reports.store_scores(results)


if __name__ == "__main__":
    run_stage(contest)
