"""Stage: one attack's scores at other budgets, for plots of success against cost."""

import tempfile
from pathlib import Path

from transfer_lib.core.files import clear, whole
from transfer_lib.data.storage import read_stored
from transfer_lib.evaluation.score_files import write_scores
from transfer_lib.pipeline.layout import Layout, run_stage
from transfer_lib.pipeline.planned import clean_photos, read_plan, store_attack
from transfer_lib.pipeline.score import scored


def curve(profile: str, name: str) -> None:
    """Attack and score at each of the profile's `curve_budgets`. The images are not kept."""
    layout = Layout(profile)
    plan, attacks = read_plan(layout, "curves", name), {}
    clean = clean_photos(layout, plan["count"])
    with tempfile.TemporaryDirectory() as scratch:
        for budget in plan["budgets"]:
            folder = Path(scratch, str(budget))
            options = plan["options"] | {"budget": budget, "steps": None}
            store_attack(plan | {"options": options}, clean, folder)
            attacks[folder.name] = read_stored(folder)
        results = scored(layout, attacks)
    with whole(clear(layout.reports / "curves" / name)) as draft:
        for budget, record in results.records.items():
            write_scores(draft / budget, results.only([budget]).outcomes, record)


if __name__ == "__main__":
    run_stage(curve)
