"""Chapter 3.4's stored charts: what draws each, and from which results."""

from functools import partial

from transfer_lib.figures.comparison import against_baselines, against_cost, targeted
from transfer_lib.figures.findings import scatter, trends

BASELINES = {
    "ifgsm": None, "mi": None,
    **dict.fromkeys(["tap", "nrdm", "fda", "ilap", "ilaf", "ata"], "ifgsm"),
    "fia": "mi", "naa": "mi",
    **dict.fromkeys(["ir", "sgm", "linbp", "lgv", "csgld", "ens"], "ifgsm"),
    "ifgsm-from-vit": None,
    **dict.fromkeys(["se", "setr", "pna", "patchout", "pna_patchout"], "ifgsm-from-vit"),
}  # fmt: skip
TARGETED = ("targeted-mi", "aa", "lots", "fdist", "fdist_multi")
CURVES = ("ifgsm", "sgm", "mi", "fia")

_INTERACTION = {
    "interaction": "Interaction on the surrogate, in logits",
    "success": "Fooled, % of photos right when clean",
}
_MISTAKES = {
    "unfooled": "Unfooled, %",
    "same": "Same mistake, %",
    "different": "Another mistake, %",
}
_EPOCHS = {"success": "Victims fooled, % right when clean", "accuracy": "Surrogate's accuracy, %"}

CHARTS = {
    "comparison": (partial(against_baselines, baselines=BASELINES), "results", BASELINES),
    "targeted": (targeted, "results", TARGETED),
    "cost": (against_cost, "curves", CURVES),
    "interaction": (partial(scatter, measures=_INTERACTION), "experiment", ["interaction"]),
    "mistakes": (
        partial(trends, x="eps, out of 255", measures=_MISTAKES, log=("x",)),
        "experiment",
        ["mistakes"],
    ),
    "batch-norm": (
        partial(trends, x="Epochs of training", measures=_EPOCHS, log=("x",)),
        "experiment",
        ["batch_norm"],
    ),
}
