"""A benchmark's tables as people read them: in a terminal, in Markdown and in LaTeX."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from pylatexenc.latexencode import unicode_to_latex
from tabulate import tabulate

from transfer_lib.benchmarking.tables import BLOCK
from transfer_lib.core.pixels import in_levels
from transfer_lib.figures.style import short_names

# All but ASCII, most accented Latin letters, lower-case Greek, and the dagger.
_NOT_IN_T1 = re.compile(
    "[^ -~\u00c0-\u0125\u0128-\u0137\u0141-\u0148\u014c-\u0165\u0168-\u017e\u03b1-\u03c9\u2020]"
)
_LATEX = r"""\begin{table}[htbp]
\centering
\caption{%s}
\smallskip
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%%
\begin{tabular}{l%s}
\toprule
%s
\midrule
%s
\midrule
%s
\bottomrule
\end{tabular}}
\end{table}
"""


@dataclass(frozen=True)
class Sheet:
    """One surrogate, eps and budget, as plain text."""

    title: str
    legend: str
    header: list[str]
    methods: list[list[str]]
    controls: list[list[str]]


def sheets(
    table: pd.DataFrame, means: pd.DataFrame, baseline: str, norm: str, goal: str
) -> Iterator[Sheet]:
    legend = (
        "Percent fooled of the n images that the victim gets right when clean, with 95% "
        f"intervals. Gain is in points over {baseline}, paired by image; p is two-sided and "
        "uncorrected. * White-box, and left out of the mean."
    )
    blocks = (each.groupby(BLOCK, sort=False) for each in (table, means))
    for (_, cells), (_, block) in zip(*blocks, strict=True):
        rows = block.to_dict("records")
        first, by_method = rows[0], dict(iter(cells.groupby("method")))
        victims = by_method[first["method"]].to_dict("records")
        names = short_names([each["victim"] for each in victims])
        eps = in_levels(first["eps"]) if norm == "linf" else f"{first['eps']:g}"
        seeds = f"{first['seeds']} seed{'s' * (first['seeds'] > 1)}"
        yield Sheet(
            f"From {first['surrogate']}, {goal}: {norm} eps {eps}, budget {first['budget']:g} "
            f"passes, {first['images']} images, {seeds}.",
            legend + " † Over budget." * bool(block["over_budget"].any()),
            ["Method", "Passes", *names, "Mean", "Gain", "p", "L2", "SSIM"],
            [_method(row, by_method[row["method"]]) for row in rows],
            [[*row, *[""] * 4] for row in _controls(victims, first)],
        )


def _controls(victims: list[Any], mean: Any) -> list[list[str]]:
    return [
        ["random noise", "0", *(percent(each, "noise") for each in (*victims, mean))],
        ["clean accuracy", "", *(percent(each, "clean_accuracy") for each in victims), ""],
        ["n", "", *(str(each["success_total"] // each["seeds"]) for each in victims), ""],
    ]


def _method(row: Any, cells: pd.DataFrame) -> list[str]:
    cost = f"{row['passes']:g}" + "†" * row["over_budget"]
    cost += f" + {row['training_passes']:,.0f} to train" * bool(row["training_passes"])
    cost += f" + {row['queries']:g} queries" * bool(row["queries"])
    p_value = "<0.001" if row["p_value"] < 0.001 else f"{row['p_value']:.3f}"
    return [
        row["method"],
        cost,
        *(percent(each, "success", "*" * each["white_box"]) for each in cells.to_dict("records")),
        percent(row, "success"),
        *([""] * 2 if math.isnan(row["gain"]) else [percent(row, "gain", sign="+"), p_value]),
        f"{row['l2']:.1f}",
        f"{row['ssim']:.2f}",
    ]


def percent(row: Any, rate: str, mark: str = "", sign: str = "") -> str:
    value, low, high = (100 * row[rate + end] for end in ("", "_low", "_high"))
    if math.isnan(value):
        return "no data"
    return f"{value:{sign}z.1f}{mark}" + f" [{low:z.0f}, {high:z.0f}]" * (not math.isnan(low))


def markdown(every: Sequence[Sheet]) -> str:
    def text(plain: str) -> str:
        return re.sub(r"([\\`*_<>|&$~#@]|\](?=[(\[:]))", r"\\\1", " ".join(plain.split()))

    blocks = []
    for sheet in every:
        header, *rows = (
            [*map(text, row)] for row in (sheet.header, *sheet.methods, *sheet.controls)
        )
        alignment = ["left", *["right"] * (len(header) - 1)]
        table = tabulate(rows, header, "pipe", disable_numparse=True, colalign=alignment)
        blocks += [text(sheet.title), table, text(sheet.legend)]
    return "\n\n".join(blocks) + "\n"


def latex(every: Sequence[Sheet]) -> str:
    def text(plain: str) -> str:
        known = _NOT_IN_T1.sub(lambda char: f"(U+{ord(char[0]):04X})", " ".join(plain.split()))
        escaped: str = unicode_to_latex(
            known, unknown_char_policy="unihex", unknown_char_warning=False
        )
        # The braces keep a leading [ or * from being read as part of the \\ before it.
        return "{" + re.sub(r"(?<![^ \[])-(?=\d)", "$-$", escaped).replace("|", r"\textbar{}") + "}"

    def lines(*rows: list[str]) -> str:
        return "\n".join(" & ".join(map(text, row)) + r" \\" for row in rows)

    tables = [
        _LATEX
        % (
            text(f"{sheet.title} {sheet.legend}"),
            "r" * (len(sheet.header) - 1),
            lines(sheet.header),
            lines(*sheet.methods),
            lines(*sheet.controls),
        )
        for sheet in every
    ]
    return "\n".join(
        [r"% Needs \usepackage[T1]{fontenc} and \usepackage{booktabs,graphicx}.", *tables]
    )
