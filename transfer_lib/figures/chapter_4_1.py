"""Chapter 4.1's stored charts: what draws each, and from which results."""

from functools import partial

from transfer_lib.figures.comparison import against_baselines
from transfer_lib.figures.learning import loss_curves, own_and_others, paying_off

UNTARGETED = (
    "cda-plain", "gap", "gap_universal", "guap", "advgan", "cda", "ltp", "ada", "cgattack",
    "cda-textures", "cda-long",
)  # fmt: skip
TARGETED = ("gap-targeted", "ttp", "m3d")
BASELINES = {
    "mi": None, "cda-plain": "mi",
    **dict.fromkeys(["gap", "advgan", "cda", "ltp", "ada"], "cda-plain"),
    "cda-textures": "cda", "cda-long": "mi",
    "gap_universal": "gap", "guap": "gap_universal",
}  # fmt: skip
_PAYING = ("guap", "cda", "cda-long")

CHARTS = {
    "untargeted": (own_and_others, "results", ("mi", *UNTARGETED)),
    "targeted": (own_and_others, "results", TARGETED),
    "comparison": (partial(against_baselines, baselines=BASELINES), "results", BASELINES),
    "losses": (loss_curves, "losses", (*UNTARGETED[1:-2], *TARGETED)),
    "paying-off": (
        partial(paying_off, generators=_PAYING, iterative="mi"),
        "results",
        ("mi", *_PAYING),
    ),
}
