"""A study's scores as a chapter words them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from transfer_lib.evaluation.findings import Findings
from transfer_lib.figures.style import short_names
from transfer_lib.modalities.swaps import Sentence

_PLAIN = ("rank", "SNR", "Chamfer", "cosine")


@dataclass(frozen=True)
class Measure:
    """One measure of one part of a study. A victim is named, or numbered in the table's order."""

    findings: Findings
    part: str
    name: str

    def __call__(self, attack: str, victim: str | int, column: str = "attacked") -> str:
        """Such as "41% (33 to 50)"."""
        return self._worded(self._row(attack, victim), column)

    def against_noise(self, attack: str, victim: str | int) -> str:
        """A clause that says whether the two intervals are apart."""
        row = self._row(attack, victim)
        below, above = (
            row["attacked_high"] < row["noise_low"],
            row["attacked_low"] > row["noise_high"],
        )
        relation = (
            "clearly below" if below else "clearly above" if above else "too close to call against"
        )
        return f"{self._worded(row, 'attacked')}, {relation} {self._worded(row, 'noise')} for noise"

    def table(self) -> pd.DataFrame:
        rows = self.findings.rows(self.part, self.name)
        columns = [each for each in ("clean", "noise", "attacked") if rows[each].notna().any()]
        names = dict(
            zip(rows["victim"].unique(), short_names([*rows["victim"].unique()]), strict=True)
        )
        cells = {
            (row["attack"], names[row["victim"]] + " (white-box)" * row["white_box"]): [
                row["count"], *(self._worded(row, each) for each in columns)
            ]
            for _, row in rows.iterrows()
        }  # fmt: skip
        return pd.DataFrame(cells, index=["n", *columns]).T.rename_axis(self.name, axis=1)

    def _row(self, attack: str, victim: str | int) -> Any:
        rows = self.findings.rows(self.part, self.name)
        name = victim if isinstance(victim, str) else rows["victim"].unique()[victim]
        return rows[(rows["attack"] == attack) & (rows["victim"] == name)].iloc[0]

    def _worded(self, row: Any, column: str) -> str:
        value, low, high = (row[column + end] for end in ("", "_low", "_high"))
        if math.isnan(value):
            return "no data"
        if any(each in self.name for each in _PLAIN):
            form = ".1f" if abs(value) >= 1 else ".2g"
            return f"{value:{form}} ({low:{form}} to {high:{form}})"
        return f"{value:.0%} ({100 * low:.0f} to {100 * high:.0f})"


def swaps_shown(findings: Findings, attack: str) -> str:
    """Markdown: each text with its swaps marked, and each model's belief that it is praise."""
    shown, models = findings.exhibits, findings.exhibits["models"].tolist()
    rows = []
    for row, (old, new) in enumerate(
        zip(shown["clean/texts"], shown[f"{attack}/texts"], strict=True)
    ):
        pairs = zip(Sentence(old).pieces, Sentence(new).pieces, strict=True)
        marked = "".join(one if one == other else f"~~{one}~~ **{other}**" for one, other in pairs)
        beliefs = (
            f"{shown[f'clean/{m}'][row]:.0%} → {shown[f'{attack}/{m}'][row]:.0%}" for m in models
        )
        rows.append([marked, *beliefs])
    return _markdown(rows, ["Text", *(f"Positive, to {each}" for each in models)])


def transcripts_shown(findings: Findings) -> str:
    shown, models = findings.exhibits, findings.exhibits["models"].tolist()
    rows = [
        [name, *(shown[f"{name}/{each}"][row] or "(nothing)" for each in models)]
        for row in range(len(shown[f"clean/{models[0]}"]))
        for name in shown["sets"]
    ]
    return _markdown(rows, ["Recording", *(f"{each} hears" for each in models)])


def _markdown(rows: Sequence[Sequence[str]], header: Sequence[str]) -> str:
    return pd.DataFrame([*rows], columns=[*header]).to_markdown(index=False)
