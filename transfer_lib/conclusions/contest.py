"""The contest's cells as tables."""

from collections.abc import Mapping

import pandas as pd

from transfer_lib.evaluation.results import Results
from transfer_lib.figures.prose import percent
from transfer_lib.figures.rates import paired_gain
from transfer_lib.pipeline.report import Report

_COLUMNS = ["Attack", "Photos", "Success", "Against the first", "L2", "SSIM"]


def against_first(titles: Mapping[str, str]) -> str:
    """Markdown: cells that start at one photo, and what each gains on the first, paired."""
    results, first = Report("contest").results(*titles), next(iter(titles))
    rows = []
    for _, row in results.means().iterrows():
        name = row["attack"]
        low, gain, high = 100 * paired_gain(_on_shared_photos(results, name, first), name, first)
        against = f"{gain:+z.0f} ({low:+z.0f} to {high:+z.0f})" * (name != first)
        looks = f"{row['l2']:.1f}", f"{row['ssim']:.2f}"
        rows.append((titles[name], row["images"], percent(row), against, *looks))
    return pd.DataFrame(rows, columns=_COLUMNS).to_markdown(index=False, disable_numparse=True)


def _on_shared_photos(results: Results, *cells: str) -> Results:
    """Cut the longer cell to the shorter. Pairing still refuses labels that differ."""
    data = min((results.records[name]["data"] for name in cells), key=lambda each: each["count"])
    longer = [name for name in cells if results.records[name]["data"]["count"] > data["count"]]
    cut = {name: results.records[name] | {"data": data} for name in longer}
    outcomes = results.outcomes[results.outcomes["image"] < data["count"]]
    return Results(outcomes, {**results.records, **cut})
