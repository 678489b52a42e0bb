"""Chapter 1's stored charts: what draws each, and from which attacks."""

from transfer_lib.figures.rates import by_victim, heat_map

SURROGATES = ("mi", "mi-from-inception", "mi-from-efficientnet", "mi-from-vit")
LADDER = ("ifgsm", "mi", "dim+tim+sim+ni")

CHARTS = {"heat-map": (heat_map, "results", SURROGATES), "ladder": (by_victim, "results", LADDER)}
