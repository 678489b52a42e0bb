"""A generator's time per photo, beside the iterative attack and the peer, and when it pays."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import pandas as pd
import torch
import torchattack
from ruamel.yaml import YAML

import transfer_lib as tl
from benchmarks.report import report

PARAMS = Path(__file__).parents[1] / "params.yaml"


def milliseconds(run: Callable[[torch.Tensor], object], images: torch.Tensor) -> float:
    """For each photo: the median of three whole calls."""
    run(images[:1])
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        run(images)
        seconds.append(time.perf_counter() - start)
    return 1000 * median(seconds) / len(images)


def main() -> None:
    profile = YAML(typ="safe").load(PARAMS)["profiles"]["standard"]
    surrogate, photos = tl.load_model(profile["models"]["resnet"]), tl.nips17(600)
    images, labels = photos[:100].images, photos.labels
    assert labels is not None
    start = time.perf_counter()
    settings = profile["training"]["settings"]["cda"]
    narrow = tl.train("cda", surrogate, photos[200:], eps=16 / 255, **settings)
    training_seconds = time.perf_counter() - start
    full = tl.train("cda", surrogate, photos[200:202], epochs=1)  # only its time is of use

    def ours(method: str, some: torch.Tensor, **options: object) -> object:
        return tl.attack(method, surrogate, some, labels[: len(some)], **options)  # type: ignore[arg-type]

    peer = torch.no_grad()(torchattack.CDA(weights=None))
    jobs: list[tuple[str, Callable[[torch.Tensor], object], int]] = [
        ("mi, 10 steps", partial(ours, "mi"), 16),
        ("mi, 10 steps", partial(ours, "mi"), 1),
        ("cda, narrow", partial(ours, "cda", trained=narrow), 100),
        ("cda, narrow", partial(ours, "cda", trained=narrow), 1),
        ("cda, the paper's size", partial(ours, "cda", trained=full), 16),
        ("torchattack's cda", peer, 8),
        ("torchattack's cda", peer, 1),
    ]
    rows = [(name, count, milliseconds(run, images[:count])) for name, run, count in jobs]
    table = pd.DataFrame(rows, columns=["job", "photos", "ms_per_photo"])
    table.loc[2, "training_seconds"] = training_seconds
    table.loc[2, "photos_to_break_even"] = 1000 * training_seconds / (rows[0][2] - rows[2][2])
    report("generators", table)


if __name__ == "__main__":
    main()
