"""Chapter 3.2's stored charts: what draws each, and from which results."""

from functools import partial

from transfer_lib.figures.comparison import against_baselines, against_cost, targeted
from transfer_lib.figures.findings import trends

BASELINES = {
    "ifgsm": None, "mi": "ifgsm", "rap": "ifgsm",
    **dict.fromkeys(["ni", "aifgtm", "vmi", "vni", "gra", "mig"], "mi"),
    "ens+mi": None, "svre": "ens+mi",
}  # fmt: skip
TARGETED = ("targeted-ce", "poincare")
CURVES = ("ifgsm", "mi", "vmi", "gra")

_VANISHING = {
    "gradient": "Gradient's size over the first step's",
    "belief": "Surrogate's belief in the target, %",
}

CHARTS = {
    "comparison": (partial(against_baselines, baselines=BASELINES), "results", BASELINES),
    "targeted": (targeted, "results", TARGETED),
    "cost": (against_cost, "curves", CURVES),
    "vanishing": (
        partial(trends, x="Steps taken", measures=_VANISHING, log=("gradient",)),
        "experiment",
        ["vanishing"],
    ),
}
