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
    clear = own["success_low"] > own["noise_high"]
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
    for target, rows in results.outcomes.groupby("target"):
        own, _ = own_and_unseen(replace(results, outcomes=rows))
        cells = {name: percent(row) for name, row in own.iterrows()}
        columns[imagenet_name(int(str(target)))] = cells | {"noise": percent(own.iloc[0], "noise")}
    return pd.DataFrame(columns)


def costs(results: Results) -> pd.DataFrame:
    """What each generator cost to train, and what it costs for each photo after that."""
    rows = {
        name: {
            "generators": len(trained["generator"]["subsets"]),
            "training photos": min(trained["data"]["count"], trained["settings"]["photos"] or 10**9),
            "training passes": round(trained["passes"]),
            "passes a photo": round(record["passes"]),
            "its own GFLOPs a photo": round(trained["flops_per_image"] / 1e9, 2),
        }
        for name, record in results.records.items()
        if (trained := record["settings"].get("trained"))
    }
    return pd.DataFrame.from_dict(rows, orient="index")
