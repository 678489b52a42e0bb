"""An audit's outcomes as rates, in the form of report.json."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from transfer_lib.auditing.attackers import OTHER, SAME, TITLES, Attacker
from transfer_lib.auditing.search import Findings
from transfer_lib.auditing.setting import Setting
from transfer_lib.auditing.surrogates import accuracy
from transfer_lib.core.provenance import FORMAT_VERSION, versions
from transfer_lib.evaluation import statistics
from transfer_lib.evaluation.defences import NONE
from transfer_lib.evaluation.judge import Judge
from transfer_lib.models.classifier import Classifier

Entry = dict[str, Any]


def summary(
    model: Classifier, setting: Setting, findings: Findings, settings: Entry, judge: Judge
) -> Entry:
    def described(attacker: Attacker) -> Entry:
        borrows = attacker.attempts and attacker.name in (OTHER, SAME)
        sources = [
            each.identity() | {"accuracy": accuracy(each, setting.audited, judge)}
            for each in (attacker.attempts[0].models if borrows else ())
        ]
        return {"name": attacker.name, "ran": bool(attacker.attempts), "surrogates": sources}

    rates, attackers = (
        _rates(findings.outcomes, settings["eps"]),
        list(map(described, setting.attackers)),
    )
    transfer = [e for e in rates if e["attacker"] in (OTHER, SAME) and e["defence"] == NONE]
    about = {"labelled": setting.given.labels is not None, "fitted_on": setting.fitted_on}
    return {
        "format": FORMAT_VERSION,
        "model": model.identity(),
        "data": setting.audited.describe() | about | {"ignored": list(setting.given.ignored)},
        "settings": settings,
        "headline": transfer[-1],
        "notes": list(_notes(setting, findings, attackers)),
        "clean": _clean_accuracy(findings.outcomes),
        "attackers": attackers,
        "rates": rates,
        "classes": _per_class(findings.outcomes, settings["eps"], setting.names),
        "attacks": findings.spent,
        "device": judge.describe(),
        "versions": versions(),
    }


def _notes(setting: Setting, findings: Findings, attackers: Sequence[Entry]) -> Iterator[str]:
    yield from (note for each in setting.attackers for note in each.notes)
    for name in dict.fromkeys(each["attacker"] for each in findings.spent if each["stalled"]):
        yield f"{TITLES[name]}: the gradient was zero on some photos, so this rate is too low."
    chance = 1 / len(setting.names)
    for each in (model for attacker in attackers for model in attacker["surrogates"]):
        if each["accuracy"] < chance + 0.25 * (1 - chance):
            yield (
                f"{each['name']} gets only {each['accuracy']:.0%} of the photos right. With more "
                "to fit on, an attacker would do better."
            )
    if setting.given.labels is None:
        yield "The photos have no labels, so the model's clean answers stand in for them."


def _rates(outcomes: pd.DataFrame, radii: Sequence[float]) -> list[Entry]:
    """Each defence has its own denominator: the photos that the model gets right behind it."""
    return [
        {"attacker": attacker, "defence": defence, "eps": eps}
        | _fooled(group, eps)
        | {"accuracy_left": float((_right(group) & ~(group["eps"] <= eps)).mean())}
        for (attacker, defence), group in outcomes.groupby(["attacker", "defence"], sort=False)
        for eps in radii
    ]


def _clean_accuracy(outcomes: pd.DataFrame) -> list[Entry]:
    once = outcomes.drop_duplicates(["defence", "image"])
    return [
        {"defence": defence} | _share(int(_right(group).sum()), len(group))
        for defence, group in once.groupby("defence", sort=False)
    ]


def _per_class(outcomes: pd.DataFrame, radii: Sequence[float], names: Sequence[str]) -> list[Entry]:
    entries = []
    for _, group in outcomes[outcomes["defence"] == NONE].groupby("label"):
        label = int(group["label"].iloc[0])
        fooled = [
            {"attacker": attacker, "eps": eps} | _fooled(rows, eps)
            for attacker, rows in group.groupby("attacker", sort=False)
            for eps in radii
        ]
        once = group.drop_duplicates("image")
        clean = _share(int(_right(once).sum()), len(once))
        entries.append({"label": label, "name": names[label], "clean": clean, "fooled": fooled})
    return entries


def _right(outcomes: pd.DataFrame) -> "pd.Series[bool]":
    return outcomes["clean_prediction"] == outcomes["label"]


def _fooled(outcomes: pd.DataFrame, eps: float) -> Entry:
    return _share(int((outcomes["eps"] <= eps).sum()), int(_right(outcomes).sum()))


def _share(count: int, total: int) -> Entry:
    value, low, high = (None if math.isnan(x) else x for x in statistics.rate(count, total))
    return {"rate": value, "low": low, "high": high, "count": count, "total": total}
