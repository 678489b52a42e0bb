"""Chapter 3.3's stored charts: what draws each, and from which results."""

from functools import partial

from transfer_lib.figures.comparison import against_baselines, against_cost, targeted
from transfer_lib.figures.findings import scatter, trends

BASELINES = {
    "ifgsm": None, **dict.fromkeys(["logit", "rce", "llta", "bayes", "lea2"], "ifgsm"),
    "ens": None, "adaea": "ens",
}  # fmt: skip
TARGETED = ("targeted-ce", "targeted-logit", "targeted-rce", "poincare", "potrip")
CURVES = ("ifgsm", "logit", "llta")

_STEPS = {"success": "Named the target, % right when clean", "rank": "The target's rank"}
_BANDS = {"success": "Fooled, % of patches right when clean"}
_DOMAINS = {
    "robust accuracy": "Accuracy under attack on the first task, %",
    "relative accuracy": "Accuracy on the new task less the first, points",
}

CHARTS = {
    "comparison": (partial(against_baselines, baselines=BASELINES), "results", BASELINES),
    "targeted": (targeted, "results", TARGETED),
    "cost": (against_cost, "curves", CURVES),
    "many-steps": (
        partial(trends, x="Steps, one pass each", measures=_STEPS, log=("x", "rank")),
        "experiment",
        ["many_steps"],
    ),
    "frequencies": (
        partial(trends, x="The band that the attack may use", measures=_BANDS),
        "experiment",
        ["frequencies"],
    ),
    "domains": (partial(scatter, measures=_DOMAINS), "experiment", ["domains"]),
}
