"""Stage: a trained generator's images and scores, its loss curves, and the patterns it learned."""

import pandas as pd
from PIL import Image

from transfer_lib.attacking import attack as attack_photos
from transfer_lib.core.files import clear, whole
from transfer_lib.core.pixels import to_levels
from transfer_lib.data.samples import sample_crops
from transfer_lib.evaluation.score_files import write_csv
from transfer_lib.pipeline.attack import attack
from transfer_lib.pipeline.layout import Layout, run_stage
from transfer_lib.pipeline.planned import planned_models, read_plan
from transfer_lib.pipeline.score import score
from transfer_lib.training.trained import Trained

_MOST_PATTERNS = 8


def generate(profile: str, name: str) -> None:
    """Attack and score in one stage, since the attack takes less time than starting Python."""
    attack(profile, name)
    score(profile, name)
    layout = Layout(profile)
    plan = read_plan(layout, "attacks", name)
    trained = Trained.load(layout.artifacts / "trained" / name / "weights.safetensors")
    targets = [each for subset in trained.record["generator"]["subsets"] for each in subset]
    # Never one of the profile's photos, which may not be ours to publish.
    photo, models = (
        sample_crops(1, trained.record["data"]["size"]).images,
        planned_models(plan["surrogates"]),
    )
    ball = {key: value for key, value in plan["options"].items() if key in ("eps", "norm")}

    with whole(clear(layout.reports / "training" / name)) as draft:
        draft.mkdir()
        write_csv(draft / "losses.csv", pd.DataFrame(trained.curves))
        for target in targets[:_MOST_PATTERNS] or [None]:
            made = attack_photos(
                trained.record["method"], models, photo, trained=trained, target=target,
                labels=None if target is None else int(not target), check_labels=False, **ball,
            )  # fmt: skip
            change = (made - photo)[0].permute(1, 2, 0)
            picture = to_levels(0.5 + 0.5 * change / change.abs().max().clamp_min(1 / 255))
            title = "untargeted" if target is None else target
            Image.fromarray(picture.numpy()).save(draft / f"{title}.jpg", quality=85, subsampling=0)


if __name__ == "__main__":
    run_stage(generate)
