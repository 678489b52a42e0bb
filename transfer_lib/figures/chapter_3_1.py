"""Chapter 3.1's stored charts: what draws each, and from which results."""

from functools import partial

from transfer_lib.figures.comparison import against_baselines, against_cost

BASELINES = {
    "fgsm": None, "ifgsm": None, "mi": None,
    **dict.fromkeys(["dim", "rdi", "dem", "tim", "sim", "odi", "taig", "taig-straight"], "ifgsm"),
    "admix": "mi", "atta": "mi", "rhp": "fgsm", "rhp-universal": "fgsm",
}  # fmt: skip
CURVES = ("ifgsm", "rdi", "admix")

CHARTS = {
    "comparison": (partial(against_baselines, baselines=BASELINES), "results", BASELINES),
    "cost": (against_cost, "curves", CURVES),
}
