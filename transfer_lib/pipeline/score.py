"""Stage: one attack's per-image outcomes on every victim."""

from safetensors.torch import load_file

from transfer_lib.core.files import clear, read_json
from transfer_lib.data.storage import read_stored
from transfer_lib.evaluation import scoring
from transfer_lib.evaluation.score_files import write_scores
from transfer_lib.pipeline.layout import Layout, run_stage


def score(profile: str, name: str) -> None:
    """Score the stored images of one attack."""
    layout = Layout(profile)
    victims = read_json(layout.made(layout.artifacts / "plan" / "victims.json"))["victims"]
    adversarial = read_stored(layout.made(layout.artifacts / "adversarial" / name))
    results = scoring.score(
        {name: adversarial},
        read_stored(layout.made(layout.artifacts / "clean"))[: len(adversarial)],
        [each["source"] for each in victims],
        check_labels=False,  # the baseline stage did, on every photo
        known_logits=load_file(layout.made(layout.artifacts / "baseline.safetensors")),
    )
    write_scores(clear(layout.reports / "scores" / name), results.outcomes, results.records[name])


if __name__ == "__main__":
    run_stage(score)
