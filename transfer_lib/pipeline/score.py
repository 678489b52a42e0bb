"""Stage: one attack's per-image outcomes on every victim."""

from safetensors.torch import load_file

from transfer_lib.core.files import clear, read_json
from transfer_lib.data.imageset import ImageSet
from transfer_lib.data.storage import read_stored
from transfer_lib.evaluation import scoring
from transfer_lib.evaluation.results import Results
from transfer_lib.evaluation.score_files import write_scores
from transfer_lib.pipeline.layout import Layout, run_stage


def score(profile: str, name: str) -> None:
    """Score the stored images of one attack."""
    layout = Layout(profile)
    adversarial = read_stored(layout.made(layout.artifacts / "adversarial" / name))
    results = scored(layout, {name: adversarial})
    write_scores(clear(layout.reports / "scores" / name), results.outcomes, results.records[name])


def scored(layout: Layout, attacks: dict[str, ImageSet]) -> Results:
    victims = read_json(layout.made(layout.artifacts / "plan" / "victims.json"))["victims"]
    return scoring.score(
        attacks,
        read_stored(layout.made(layout.artifacts / "clean"))[: max(map(len, attacks.values()))],
        [each["source"] for each in victims],
        check_labels=False,  # the baseline stage did, on every photo
        known_logits=load_file(layout.made(layout.artifacts / "baseline.safetensors")),
    )


if __name__ == "__main__":
    run_stage(score)
