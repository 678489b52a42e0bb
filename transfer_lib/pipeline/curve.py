"""Stage: one attack's scores at other budgets, for plots of success against cost."""

import tempfile
from dataclasses import replace
from pathlib import Path

from transfer_lib.core.files import clear, whole
from transfer_lib.evaluation.score_files import write_scores
from transfer_lib.pipeline.layout import Layout, run_stage
from transfer_lib.pipeline.planned import clean_photos, planned_job, read_plan
from transfer_lib.pipeline.score import scored
from transfer_lib.runs.folder import RunFolder
from transfer_lib.runs.runner import Runner


def curve(profile: str, name: str) -> None:
    """Attack and score at each of the profile's `curve_budgets`. The images are not kept."""
    layout = Layout(profile)
    plan = read_plan(layout, "curves", name)
    job = planned_job(plan, clean_photos(layout, plan["count"]))
    jobs = {
        str(budget): replace(job, request=replace(job.request, budget=budget, steps=None))
        for budget in plan["budgets"]
    }
    with tempfile.TemporaryDirectory() as scratch:
        results = scored(layout, Runner(RunFolder(Path(scratch))).attack(jobs))
    with whole(clear(layout.reports / "curves" / name)) as draft:
        for budget, record in results.records.items():
            write_scores(draft / budget, results.only([budget]).outcomes, record)


if __name__ == "__main__":
    run_stage(curve)
