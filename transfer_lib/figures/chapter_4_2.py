"""Chapter 4.2's stored charts: what draws each, and from which results."""

from transfer_lib.figures.comparison import targeted
from transfer_lib.figures.learning import loss_curves, own_and_others

CONDITIONAL = ("cgsp", "man", "gappp", "cag")
COMPARED = (*CONDITIONAL, "cgsp-per-class")

CHARTS = {
    "success": (own_and_others, "results", COMPARED),
    "ranks": (targeted, "results", COMPARED),
    "losses": (loss_curves, "losses", COMPARED),
}
