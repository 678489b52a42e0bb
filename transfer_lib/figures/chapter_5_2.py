"""Chapter 5.2's stored charts: what draws each, and from which study."""

from transfer_lib.figures.task_scores import FOOLED, charted, dots, sweeps

CHARTS = {
    "ensembles": charted("sentences", dots, "product: ensembles", "fooled", FOOLED),
    "extraction": charted("extraction", dots, "victim", "fooled", FOOLED),
    "topics": charted("themes", sweeps, "topics", "topic's rank", "share of the words swapped"),
    "listeners": charted(
        "listeners", dots, "factors", "exactly the target", "share heard as exactly the target"
    ),
}
