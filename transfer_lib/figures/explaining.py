"""What the chapters say of a method or a comparison, taken from the code and the results."""

import inspect
import textwrap
from importlib import import_module
from operator import attrgetter

import pandas as pd

from transfer_lib.evaluation.results import Results
from transfer_lib.figures.comparison import Baselines
from transfer_lib.figures.prose import percent
from transfer_lib.figures.rates import paired_gain
from transfer_lib.registry import built_in_modules, method


def explained(name: str, *definitions: str) -> str:
    """Markdown: the named definitions from the method's file, its source, and how ours differs."""
    record, module = method(name), import_module(built_in_modules()[name])
    code = [textwrap.dedent(inspect.getsource(attrgetter(each)(module))) for each in definitions]
    parts = " + ".join(type(part).__name__ for part in record.parts)
    listing = "\n".join([f"# {name} = {parts or 'a loop of its own'}", *code]).strip()
    blocks = [
        f"```python\n{listing}\n```",
        f"*{record.paper}.* Ours: {record.fidelity}. {record.note}".strip(),
        f"> **Erratum.** {record.erratum}" if record.erratum else "",
    ]
    return "\n\n".join(filter(None, blocks))


def standings(results: Results, baselines: Baselines) -> str:
    """Which attacks beat the one that they are built on, by the paired 95% interval."""
    groups: dict[str, list[str]] = {"beat": [], "trail": [], "cannot be told apart from": []}
    for name, baseline in baselines.items():
        if baseline:
            low, _, high = paired_gain(results, name, baseline)
            groups[[*groups][0 if low > 0 else 1 if high < 0 else 2]].append(f"`{name}`")
    caution = ""
    if any(results.records[name]["budget"] is None for name in baselines):
        caution = (
            "**This profile is not at equal cost.** Each method ran as in its paper, with that "
            "paper's companions, so a gain may be theirs. "
        )
    return caution + " ".join(
        f"Those that {verb} their own baseline: {', '.join(names)}."
        for verb, names in groups.items()
        if names
    )


def leader(results: Results, baselines: Baselines) -> str:
    """The attack with the largest paired gain."""
    gains = {name: paired_gain(results, name, base)[1] for name, base in baselines.items() if base}
    return max(gains, key=gains.__getitem__)


def ranks(results: Results) -> str:
    """Targeted attacks, from the one that brings the target highest."""
    found = sorted((results.typical_rank(name), name) for name in results.records)
    listed = (f"`{name}` {r.value:.0f} ({r.low:.0f} to {r.high:.0f})" for r, name in found)
    photos = results.outcomes["image"].nunique()
    return (
        f"On {photos} photos, the target's typical rank on unseen victims is: {', '.join(listed)}."
    )


def returns(curves: pd.DataFrame) -> str:
    """What each attack in `Report.curves` makes of its least and its largest budget."""
    return "\n".join(
        f"- `{name}` goes from {percent(rows.iloc[0])} at {rows['passes'].iloc[0]:g} passes to "
        f"{percent(rows.iloc[-1])} at {rows['passes'].iloc[-1]:g}."
        for name, rows in curves.groupby("attack", sort=False)
    )


def training_costs(results: Results) -> pd.DataFrame:
    """What was spent before each attack that trains, which its budget leaves out."""
    rows = {
        name: (
            trained["data"]["count"],
            "model-labelled" if trained["labels"] == "predicted" else "given",
            round(trained["passes"]),
            "the paper's" if trained["as_published"] else "scaled down",
        )
        for name, record in results.records.items()
        if (trained := record["settings"].get("trained"))
    }
    columns = ["training photos", "labels", "passes in all", "settings"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns)


def point(points: pd.DataFrame, series: str, x: object, measure: str, form: str = ".0%") -> str:
    """One of an experiment's estimates, with its interval."""
    row = points.set_index(["series", "x", "measure"]).loc[[(series, x, measure)]].iloc[0]
    ends = row[["low", "high"]].clip(0, 1) if form == ".0%" else row[["low", "high"]]
    return f"{row['value']:{form}} ({ends['low']:{form}} to {ends['high']:{form}})"
