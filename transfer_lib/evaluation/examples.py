"""One attack's images as they are scored: rounded to 8 bits, checked, and beside a control."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
from skimage.metrics import structural_similarity
from torch import Tensor

from transfer_lib.core.errors import require
from transfer_lib.core.pixels import digests, from_levels, to_levels
from transfer_lib.core.provenance import FORMAT_VERSION, Record
from transfer_lib.data.imageset import Classes, ImageSet, as_classes, as_image_set
from transfer_lib.engine.constraints import Constraint, LInfinity, constraint_for
from transfer_lib.engine.randomness import Draws

_SSIM_WINDOW = 7


@dataclass(frozen=True)
class Examples:
    images: ImageSet
    control: ImageSet
    control_name: str
    target: Tensor | None
    distortion: pd.DataFrame
    record: Record


def prepare_examples(
    images: Tensor | ImageSet,
    clean: ImageSet,
    target: Classes | None,
    eps: float | str | None,
    norm: str,
) -> Examples:
    """`target`, `eps` and `norm` describe images that have no record."""
    given = as_image_set(images)
    sample = clean.load([0])
    shapes = [(len(each), *each.load([0]).shape[1:]) for each in (given, clean)]
    require(
        shapes[0] == shapes[1],
        f"The adversarial images have shape {shapes[0]}, and the clean ones {shapes[1]}. "
        "Pass the images that were attacked, such as data[:8] for the first eight.",
    )
    stored = ImageSet(clean.ids, lambda rows: from_levels(to_levels(given.load(rows))))
    distortion = _distortion(stored, clean)
    targets = None if target is None else as_classes(target, len(clean), "target")

    if given.provenance is None:
        largest = float(distortion["linf"].max())
        require(eps is not None or norm == "linf", f"norm={norm!r} needs eps=.")
        ball = LInfinity(largest) if eps is None else constraint_for(norm, eps, sample)
        record = _record_of_unknown(clean, ball, targets)
    else:
        record = given.provenance.record
        ball = constraint_for(record["norm"], record["eps"], sample)
        require(
            record["data"]["sha256"] == clean.sha256,
            "These are not the clean images that were attacked. Pass the same ones, in the same "
            "order and loaded at the same size.",
        )
        require(
            (targets is None or targets.tolist() == record["target"])
            and (eps is None or constraint_for(record["norm"], eps, sample) == ball),
            "target= or eps= contradicts the record of this attack. Leave them out.",
        )
        if record["target"] is not None:
            targets = as_classes(record["target"], len(clean), "target")

    largest = float(distortion[ball.norm].max())
    require(
        ball.admits(largest),
        f"As stored in 8 bits, the images are up to {largest:.5g} from the clean ones in "
        f"{ball.norm}, over the budget of {ball.eps:.5g}. They cannot be scored at that budget.",
    )
    name, control = noise_control(clean, ball, record["seed"])
    return Examples(stored, control, name, targets, distortion, record)


def _record_of_unknown(clean: ImageSet, ball: Constraint, target: Tensor | None) -> Record:
    return {
        "format": FORMAT_VERSION,
        "method": "unknown",
        "norm": ball.norm,
        "eps": ball.eps,
        "seed": 0,
        "surrogates": [],
        "data": clean.describe(),
        "target": None if target is None else target.tolist(),
    }


def noise_control(clean: ImageSet, ball: Constraint, seed: int) -> tuple[str, ImageSet]:
    """A name for the control, and its images: on a CPU, those that the `noise` method makes."""

    def read(rows: Sequence[int]) -> Tensor:
        images = clean.load(rows)
        noise = ball.random_on_edge(Draws(seed, "noise", digests(images), images.device), images)
        return ball.round(ball.project(images + noise, images), images)

    return f"noise/{ball.norm}/{ball.eps}/{seed}", ImageSet(clean.ids, read)


def _distortion(stored: ImageSet, clean: ImageSet) -> pd.DataFrame:
    rows = []
    for (_, attacked), (_, originals) in zip(stored.batches(16), clean.batches(16), strict=True):
        for image, original in zip(attacked, originals, strict=True):
            delta = image.double() - original.double()
            ssim = float("nan")
            if min(image.shape[1:]) >= _SSIM_WINDOW:
                ssim = structural_similarity(
                    image.numpy(), original.numpy(), data_range=1, channel_axis=0
                )
            rows.append((float(delta.norm()), float(delta.abs().max()), float(ssim)))
    return pd.DataFrame(rows, columns=["l2", "linf", "ssim"])
