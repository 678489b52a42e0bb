"""The charts of every attack that params.yaml lists."""

from transfer_lib.figures.rates import leaderboard

CHARTS = {"leaderboard": (leaderboard, "results", ())}
