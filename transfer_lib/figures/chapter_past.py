"""The stored charts of the chapter past the survey: what draws each, and from which results."""

from functools import partial

from transfer_lib.figures.categories import staircase
from transfer_lib.figures.comparison import against_baselines, against_cost

_ON_MOMENTUM = (
    "bsr", "sia", "ssm", "decowa", "ops", "l2t", "pgn", "mef", "awt", "bpa", "ghost", "ilpd", "bfa",
    "auto",
)  # fmt: skip
BASELINES = {
    "mi": None, **dict.fromkeys(_ON_MOMENTUM, "mi"),
    "mi-from-vit": None, **dict.fromkeys(["tgr", "att", "auto-from-vit"], "mi-from-vit"),
    "ens+mi": None, **dict.fromkeys(["cwa", "ens+auto"], "ens+mi"),
}  # fmt: skip
CURVES = ("mi", "rdi", "vmi", "fia", "bfa", "auto")

CHARTS = {
    "comparison": (partial(against_baselines, baselines=BASELINES), "results", BASELINES),
    "ablation": (
        partial(staircase, measure="success", label="Fooled, % on unseen victims"),
        "experiment",
        ["ablation"],
    ),
    "cost": (against_cost, "curves", CURVES),
}
