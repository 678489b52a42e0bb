"""Stage: one attack's per-image outcomes on every victim."""

import tempfile
from pathlib import Path

from transfer_lib.core.files import clear, read_json
from transfer_lib.data.imageset import ImageSet
from transfer_lib.data.storage import read_stored
from transfer_lib.evaluation import scoring
from transfer_lib.evaluation.results import Results
from transfer_lib.pipeline.layout import Layout, run_stage
from transfer_lib.runs.answers import StoringJudge
from transfer_lib.runs.folder import RunFolder


def score(profile: str, name: str) -> None:
    """Score the stored images of one attack."""
    layout = Layout(profile)
    adversarial = read_stored(layout.made(layout.artifacts / "adversarial" / name))
    results = scored(layout, {name: adversarial})
    reports = RunFolder(layout.reports)
    clear(reports.scores_folder(name))
    reports.store_scores(results)


def scored(layout: Layout, attacks: dict[str, ImageSet]) -> Results:
    victims = read_json(layout.made(layout.artifacts / "plan" / "victims.json"))["victims"]
    clean = read_stored(layout.made(layout.artifacts / "clean"))[: max(map(len, attacks.values()))]
    with tempfile.TemporaryDirectory() as scratch:  # the stored answers are another stage's output
        answers = [Path(scratch), layout.made(layout.artifacts / "answers")]
        return scoring.score(
            attacks,
            clean,
            [each["source"] for each in victims],
            check_labels=False,  # the baseline stage did, on every photo
            judge=StoringJudge(answers),
        )


if __name__ == "__main__":
    run_stage(score)
