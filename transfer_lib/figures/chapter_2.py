"""Chapter 2's stored charts: what draws each, and from which attacks."""

from transfer_lib.figures.chapter_1 import SURROGATES
from transfer_lib.figures.definitions import alphas, definitions, ranks

RIVALS = ("noise", "fgsm", "ifgsm", "mi", "fia", "dim+tim+sim+ni")

CHARTS = {
    "definitions": (definitions, "results", RIVALS),
    "ranks": (ranks, "results", ("noise", "ifgsm", "mi", "fia", "dim+tim+sim+ni")),
    "alphas": (alphas, "results", SURROGATES),
}
