"""Chapter 5.1's stored charts: what draws each, and from which study."""

from transfer_lib.figures.task_scores import FOOLED, charted, dots, sweeps

CHARTS = {
    "hiding": charted("scenes", dots, "hiding", "mAP@0.5"),
    "planning": charted(
        "scenes",
        dots,
        "planning",
        "on target, and passes",
        "share on target that also pass the check",
    ),
    "overlap": charted("scenes", sweeps, "overlap", "mAP@0.5", "eps"),
    "scaling": charted("masks", sweeps, "steps", "mIoU", "steps"),
    "hashing": charted("search", dots, "hashing", "recall@1"),
    "points": charted("clouds", sweeps, "points", "fooled", "eps", "share fooled"),
    "textures": charted(
        "surfaces",
        dots,
        "textures",
        "fooled",
        "share of new views fooled, of those right when clean",
    ),
    "faces": charted(
        "faces", dots, "impersonation", "accepted as the target", "share accepted as the target"
    ),
    "video": charted("motion", dots, "video", "fooled", FOOLED),
}
