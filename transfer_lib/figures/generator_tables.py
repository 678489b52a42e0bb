"""What chapters 4.1 and 4.2 read from the results of generators."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from transfer_lib.data.imagenet import imagenet_name
from transfer_lib.evaluation.results import Results
from transfer_lib.figures.prose import percent


def training_passes(results: Results, name: str) -> float:
    return float(results.records[name]["settings"]["trained"]["passes"])


def own_and_unseen(results: Results) -> tuple[pd.DataFrame, pd.DataFrame]:
    """For each attack, its rates on its first surrogate, and their means over unseen victims."""
    table = results.table().set_index("attack")
    own = table[
        table["victim"] == [results.records[name]["surrogates"][0]["name"] for name in table.index]
    ]
    unseen = results.means().assign(noise=results.means("noise")["noise"])
    return own, unseen.set_index("attack")


def on_victims(results: Results, victims: Collection[str]) -> Results:
    return replace(results, outcomes=results.outcomes[results.outcomes["victim"].isin(victims)])


def above_noise(results: Results) -> str:
    """Which attacks' intervals on their surrogate lie wholly above the noise control's."""
    own, _ = own_and_unseen(results)
    clear = _is_clear(own)
    if clear.all():
        return f"All {len(own)} beat random noise on their surrogate, beyond both intervals."
    others = ", ".join(f"`{name}`" for name in own.index[~clear])
    return (
        f"{clear.sum()} of {len(own)} beat random noise on their surrogate, beyond both intervals. "
        f"These do not: {others}."
    )


def by_target(results: Results) -> pd.DataFrame:
    """How often each attack's surrogate names each target, and how often it does under noise."""
    columns = {}
    for target, own in _own_by_target(results).items():
        cells = {name: percent(row) for name, row in own.iterrows()}
        columns[target] = cells | {"noise": percent(own.iloc[0], "noise")}
    return pd.DataFrame(columns)


def targets_above_noise(results: Results) -> str:
    """For how many pairs of an attack and a target `above_noise` holds."""
    missed, count = [], 0
    for target, own in _own_by_target(results).items():
        count += len(own)
        missed += [f"`{name}` for {target}" for name in own.index[~_is_clear(own)]]
    others = f" These do not: {', '.join(missed)}." if missed else ""
    return (
        f"Of the {count} pairs of a conditional generator and a target, {count - len(missed)} beat "
        f"random noise beyond both intervals.{others}"
    )


def _own_by_target(results: Results) -> dict[str, pd.DataFrame]:
    return {
        imagenet_name(int(str(target))): own_and_unseen(replace(results, outcomes=rows))[0]
        for target, rows in results.outcomes.groupby("target")
    }


def _is_clear(own: pd.DataFrame) -> "pd.Series[bool]":
    return own["success_low"] > own["noise_high"]


def costs(results: Results) -> pd.DataFrame:
    """What each generator cost to train, and what it costs for each photo after that."""
    rows = {
        name: {
            "generators": len(trained["generator"]["subsets"]),
            "training photos": trained["data"]["count"],
            "training passes": round(trained["passes"]),
            "passes a photo": round(record["passes"]),
            "own GFLOPs, one photo": round(trained["flops_per_image"] / 1e9, 2),
        }
        for name, record in results.records.items()
        if (trained := record["settings"].get("trained"))
    }
    return pd.DataFrame.from_dict(rows, orient="index")
