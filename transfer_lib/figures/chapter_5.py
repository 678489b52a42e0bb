"""The stored charts of chapters 5.1 to 5.3: what draws each, and from which study."""

from collections.abc import Callable
from typing import Any

from transfer_lib.figures.picture import Picture
from transfer_lib.figures.task_scores import dots, matrix, sweeps

_TASKS = {
    "classification": "accuracy",
    "detection": "mAP@0.5",
    "segmentation": "mIoU",
    "retrieval": "recall@1",
}
_FOOLED = "share fooled, of those right when clean"


def _of(study: str, draw: Callable[..., Picture], *arguments: Any) -> tuple[Any, str, tuple[str]]:
    return lambda findings: draw(findings, *arguments), "study", (study,)


CHARTS = {
    "hiding": _of("scenes", dots, "hiding", "mAP@0.5"),
    "planning": _of(
        "scenes",
        dots,
        "planning",
        "on target, and passes",
        "share on target that also pass the check",
    ),
    "overlap": _of("scenes", sweeps, "overlap", "mAP@0.5", "eps"),
    "scaling": _of("masks", sweeps, "steps", "mIoU", "steps"),
    "hashing": _of("search", dots, "hashing", "recall@1"),
    "points": _of("clouds", sweeps, "points", "fooled", "eps", "share fooled"),
    "textures": _of(
        "surfaces",
        dots,
        "textures",
        "fooled",
        "share of new views fooled, of those right when clean",
    ),
    "faces": _of(
        "faces", dots, "impersonation", "accepted as the target", "share accepted as the target"
    ),
    "video": _of("motion", dots, "video", "fooled", _FOOLED),
    "ensembles": _of("sentences", dots, "product: ensembles", "fooled", _FOOLED),
    "extraction": _of("extraction", dots, "victim", "fooled", _FOOLED),
    "topics": _of("themes", sweeps, "topics", "topic's rank", "share of the words swapped"),
    "listeners": _of(
        "listeners", dots, "factors", "exactly the target", "share heard as exactly the target"
    ),
    "matrix": _of("across", matrix, _TASKS),
    "from-images": _of("motion", dots, "from images", "fooled", _FOOLED),
}
