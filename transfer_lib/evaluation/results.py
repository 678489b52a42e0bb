"""Per-image outcomes, and the tables that follow from them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch

from transfer_lib.core.errors import require, unknown
from transfer_lib.core.provenance import Record
from transfer_lib.evaluation import statistics
from transfer_lib.evaluation.metrics import RATES, deviation_ratios, events
from transfer_lib.evaluation.statistics import Array, Estimate

# Outcomes leave these blank where there is no label, target or known surrogate.
OPTIONAL_COLUMNS = {
    "label": "Int64",
    "target": "Int64",
    "surrogate_fooled": "boolean",
    "surrogate_formal": "boolean",
    "alignment": "float64",
}

MEAN = "mean"


@dataclass(frozen=True)
class Results:
    """`outcomes` has a row per attack, victim and image. `records` says how each attack was run."""

    outcomes: pd.DataFrame
    records: Mapping[str, Record]

    def only(self, attacks: Iterable[str]) -> "Results":
        """The results of some attacks, in the order given."""
        rows = {name: self._rows(name) for name in attacks}
        outcomes = pd.concat(rows.values(), ignore_index=True)
        return Results(outcomes, {name: self.records[name] for name in rows})

    def table(self) -> pd.DataFrame:
        """A row per attack and victim. A rate with an empty denominator is NaN: no data."""
        rates = {name: events(self.outcomes, name) for name in RATES}
        rows = []
        for (attack, victim), group in self.outcomes.groupby(["attack", "victim"], sort=False):
            row = {"attack": attack, "victim": victim, "white_box": bool(group["white_box"].any())}
            for name, event in rates.items():
                own = event.loc[group.index]
                hit, counted = (own[[each]].to_numpy(float) for each in ("hit", "counted"))
                row |= rate_columns(name, hit, counted)
            row |= interval_columns("icr", statistics.mean(group["rank"].to_numpy(float)))
            row["icr_median"] = group["rank"].median()
            row["alpha2"] = math.sqrt(np.clip(group["alignment"].mean(), 0, 1))
            row |= self._cost(str(attack), group) | {"recipe": self.recipe(str(attack))}
            rows.append(row)
        table = pd.DataFrame(rows)
        table.attrs["records"] = dict(self.records)
        return table

    def means(self, rate: str = "success") -> pd.DataFrame:
        """A row per attack: the mean of a rate over its victims, white-box ones left out."""
        rows = []
        for attack in self.records:
            group = self._rows(attack)
            hit, counted = outcome_arrays(group[~group["white_box"]], rate)
            row = {"attack": attack} | interval_columns(rate, statistics.mean_rate(hit, counted))
            row |= {"victims": int(counted.any(0).sum()), "images": group["image"].nunique()}
            rows.append(row | self._cost(attack, group))
        return pd.DataFrame(rows)

    def compare(self, attack: str, baseline: str) -> pd.DataFrame:
        """The paired gain in success of `attack` over `baseline`, by victim and in the mean.

        The mean leaves out a victim that is white-box for either.
        """
        first, second = self._rivals(attack, baseline)
        white_box = first["white_box"] | second["white_box"]
        subsets = {name: first["victim"] == name for name in first["victim"].unique()}
        rows = []
        for victim, chosen in (*subsets.items(), (MEAN, ~white_box)):
            row = {"victim": victim, "white_box": bool(white_box[chosen].any())}
            rows.append(row | gain_columns(first[chosen], second[chosen]))
        return pd.DataFrame(rows)

    def gain(self, attack: str, baseline: str) -> Estimate:
        """The mean gain of `compare` alone, which is far quicker than its tests."""
        first, second = self._rivals(attack, baseline)
        unseen = ~(first["white_box"] | second["white_box"])
        (ours, counted), (theirs, _) = (outcome_arrays(each[unseen]) for each in (first, second))
        return statistics.paired_gain(ours, theirs, counted)

    def typical_rank(self, attack: str) -> Estimate:
        """The geometric mean of the interest class rank, white-box victims left out."""
        rows = self._rows(attack).query("not white_box")
        logs = pd.Series(np.log(rows["rank"])).groupby(rows["image"]).mean()
        return statistics.geometric_mean(np.exp(logs))

    def alpha1(self, attack: str, white_box: str) -> Estimate:
        """Alpha-1 of `attack`, on the victim that the same attack `white_box` was made on."""
        first, second = self._paired(attack, white_box)
        victim = second["white_box"]
        require(
            second["victim"][victim].nunique() == 1,
            f"{white_box} must be made on exactly one of the victims.",
        )
        shifts = (torch.tensor(each["shift"][victim].to_numpy()) for each in (first, second))
        return statistics.mean(deviation_ratios(*shifts).numpy())

    def recipe(self, attack: str) -> str:
        """The resolved settings on one line. `records` has the hashes and versions too."""
        record = self.records[attack]
        shown = ("norm", "eps", "steps", "step_size", "budget", "seed", "precision")
        settings = {key: record[key] for key in shown if key in record}
        settings |= record.get("settings", {}) | record.get("resolved", {})
        names = ", ".join(each["name"] for each in record["surrogates"]) or "unknown"
        goal = "untargeted" if record["target"] is None else "targeted"
        values = ", ".join(f"{key}={_brief(value)}" for key, value in settings.items())
        return f"{record['method']} on {names}, {goal}: {values}"

    def _rows(self, attack: str) -> pd.DataFrame:
        if attack not in self.records:
            raise unknown("attack", attack, self.records)
        return self.outcomes[self.outcomes["attack"] == attack].reset_index(drop=True)

    def _rivals(self, one: str, other: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        first, second = self._paired(one, other)
        require(
            first["target"].equals(second["target"]),
            f"{one} and {other} have different goals, so their success does not compare.",
        )
        return first, second

    def _paired(self, one: str, other: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        first, second = self._rows(one), self._rows(other)
        shared = ["victim", "image", "label"]
        require(
            self.records[one]["data"] == self.records[other]["data"]
            and first[shared].equals(second[shared]),
            f"{one} and {other} were scored on different images, labels or victims. "
            "Score them together.",
        )
        return first, second

    def _cost(self, attack: str, group: pd.DataFrame) -> dict[str, Any]:
        return {"l2": group["l2"].mean(), "ssim": group["ssim"].mean()} | self.cost(attack)

    def cost(self, attack: str) -> dict[str, Any]:
        """What the attack's record says that it spent."""
        record = self.records[attack]
        settings = record.get("settings", {}).values()
        return {
            "passes": record.get("passes", math.nan),
            "training_passes": sum(
                each["passes"] for each in settings if isinstance(each, dict) and "passes" in each
            ),
            "queries": float(np.mean(record.get("queries", [0]))),
            "over_budget": record.get("over_budget", False),
            "stalled": len(record["stalled"]) if "stalled" in record else math.nan,
        }


def _brief(value: object) -> str:
    """Images and weights by their hash."""
    if isinstance(value, dict) and "sha256" in value:
        return f"<{value['sha256'][:12]}>"
    return repr(value)


def interval_columns(name: str, estimate: Estimate) -> dict[str, Any]:
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}


def rate_columns(name: str, hit: Array, counted: Array) -> dict[str, Any]:
    """A rate, its interval and its counts. Over several columns, the image stays the unit."""
    count, total = int(hit.sum()), int(counted.sum())
    single = hit.shape[1] == 1
    estimate = statistics.rate(count, total) if single else statistics.mean_rate(hit, counted)
    return interval_columns(name, estimate) | {f"{name}_count": count, f"{name}_total": total}


def gain_columns(
    first: pd.DataFrame, second: pd.DataFrame, by: Sequence[str] = ("victim",)
) -> dict[str, Any]:
    """The paired gain in success of the first outcomes over the second."""
    ours, counted = outcome_arrays(first, by=by)
    theirs, _ = outcome_arrays(second, by=by)
    gain, p_value = statistics.paired_difference(ours, theirs, counted)
    return interval_columns("gain", gain) | {
        "p_value": p_value,
        "total": int(counted.sum()),
        "won": int((ours > theirs).sum()),
        "lost": int((ours < theirs).sum()),
    }


def outcome_arrays(
    outcomes: pd.DataFrame, rate: str = "success", by: Sequence[str] = ("victim",)
) -> tuple[Array, Array]:
    """`hit` and `counted`, each with a row per image and a column per value of `by`."""
    if rate not in RATES:
        raise unknown("rate", rate, RATES)
    event = events(outcomes, rate).join(outcomes[["image", *by]])
    wide = event.pivot(index="image", columns=list(by), values=["hit", "counted"])
    hit, counted = np.hsplit(wide.to_numpy(float), 2)
    return hit, counted
