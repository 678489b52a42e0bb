"""Chapter 6's stored charts: what draws each, and from which results."""

from functools import partial

import pandas as pd

from transfer_lib.figures.categories import grouped, matrix, predictors
from transfer_lib.figures.comparison import targeted
from transfer_lib.figures.findings import scatter, trends
from transfer_lib.figures.picture import Picture
from transfer_lib.figures.rankings import rank_ranges
from transfer_lib.figures.rates import by_victim

LEADERS = ("mi", "dim+tim+sim+ni", "bsr", "auto")
TARGETED = ("targeted-logit", "cfm", "ftm", "targeted-auto")
RANKED = (
    "ifgsm", "mi", "dim", "rdi", "sim", "admix", "vmi", "gra", "fia", "naa", "sgm", "linbp",
    "ops", "mef", "bsr", "sia", "ssm", "bpa", "bfa", "auto",
)  # fmt: skip


def _stand_ins(points: pd.DataFrame) -> Picture:
    rows = points[points["measure"] == "stand-in"].astype({"x": float})
    return trends(rows, "The stand-in's width", {"stand-in": "Fooled, % (white-box)"}, ("x",))


_FOOLED = "Fooled, % on unseen victims"
CHARTS = {
    "victims": (by_victim, "results", LEADERS),
    "targeted": (targeted, "results", TARGETED),
    "captions": (
        partial(grouped, measure="lost", label="Matches lost, %"),
        "experiment",
        ["captions"],
    ),
    "sources": (matrix, "experiment", ["sources"]),
    "predictors": (predictors, "experiment", ["sources"]),
    "theory": (
        partial(
            trends, x="Noise on the source's weights, over their size", measures={"value": "Value"}
        ),
        "experiment",
        ["theory"],
    ),
    "families": (matrix, "experiment", ["families"]),
    "stand-ins": (_stand_ins, "experiment", ["families"]),
    "universal": (
        partial(grouped, measure="changed", label="Answers changed, %"),
        "experiment",
        ["universal"],
    ),
    "ranks": (rank_ranges, "results", RANKED),
    "stealth": (
        partial(
            scatter,
            measures={"ciede2000": "Mean colour difference (CIEDE2000)", "success": _FOOLED},
        ),
        "experiment",
        ["stealth"],
    ),
    "defences": (
        partial(grouped, measure="defended", label="Fooled, or accuracy, %"),
        "experiment",
        ["stealth"],
    ),
}
