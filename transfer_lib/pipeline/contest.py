"""Stage: one cell of the contest between `auto` and the strongest published methods."""

from transfer_lib.attacking import attack
from transfer_lib.core.errors import check_keys, unknown
from transfer_lib.core.files import clear
from transfer_lib.core.yaml_files import read_yaml
from transfer_lib.data.nips17 import nips17
from transfer_lib.evaluation.scoring import score
from transfer_lib.pipeline.layout import Layout, run_stage
from transfer_lib.runs.answers import StoringJudge
from transfer_lib.runs.folder import RunFolder


def contest(name: str) -> None:
    """Attack and score as stages/contest/cells.yaml says. The images are not kept."""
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
    made = attack(cell["method"], cell["surrogates"], photos, target=target, **options)
    judge = StoringJudge([layout.artifacts / "answers"])
    results = score({name: made}, photos, given["victims"][cell["victims"]], judge=judge)
    reports = RunFolder(layout.reports)
    clear(reports.scores_folder(name))
    reports.store_scores(results)


if __name__ == "__main__":
    run_stage(contest)
