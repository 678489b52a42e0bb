"""What stored outcomes say of section 6's questions, with no new attack."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from transfer_lib.evaluation import statistics
from transfer_lib.evaluation.metrics import events
from transfer_lib.evaluation.results import Results, interval_columns, outcome_arrays
from transfer_lib.figures.prose import percent
from transfer_lib.figures.style import FAMILIES, drawn, family, short_name

_RATES = {"success": "headline rate", "fooling_rate": "fooling rate", "asr": "plain error rate"}


def _unseen(results: Results) -> pd.DataFrame:
    return results.outcomes[~results.outcomes["white_box"]]


def agreement(results: Results) -> pd.DataFrame:
    """Kendall's tau between the attacks' order by the headline rate, and by other yardsticks."""
    table = results.table().query("not white_box")
    by_victim = table.pivot(index="attack", columns="victim", values="success")
    means = table.groupby("attack")[[*_RATES, "icr", "l2"]].mean()
    orders = {f"on {short_name(str(name))} alone": rates for name, rates in by_victim.items()}
    orders |= {f"by the {_RATES[rate]}": means[rate] for rate in ("fooling_rate", "asr")}
    orders |= {
        "by the label's rank": means["icr"],
        "per unit of L2": means["success"] / means["l2"],
    }
    taus = {
        name: stats.kendalltau(means["success"], each).statistic for name, each in orders.items()
    }
    return pd.DataFrame({"Kendall's tau": taus}).round(2)


def _stacked(results: Results) -> tuple[np.ndarray, np.ndarray]:
    """`hit` and `counted`, by photo, attack and unseen victim."""
    unseen = _unseen(results)
    pairs = [outcome_arrays(unseen[unseen["attack"] == name]) for name in results.records]
    hit, counted = (np.stack(each, 1) for each in zip(*pairs, strict=True))
    return hit, counted


def across_halves(results: Results, splits: int = 100) -> tuple[float, float]:
    """The mean tau between the orders on two halves of the photos: for one victim, and for two."""
    (hit, counted), rng, taus = _stacked(results), np.random.default_rng(0), []
    for _ in range(splits):
        halves = np.array_split(rng.permutation(len(hit)), 2)
        one, other = ((hit[rows].sum(0) / counted[rows].sum(0).clip(1)).T for rows in halves)
        taus.append(stats.kendalltau(one[:, None], other[None], axis=-1).statistic)
    table = np.nanmean(taus, 0)
    same = np.eye(len(table), dtype=bool)
    return float(table[same].mean()), float(table[~same].mean())


@drawn
def rank_ranges(results: Results) -> Figure:
    """Each attack's place on each victim, and its mean's place over resampled photos."""
    names, unseen = list(results.records), _unseen(results)
    hit, counted = _stacked(results)

    def places(rows: np.ndarray) -> np.ndarray:
        rates = hit[rows].sum(0) / counted[rows].sum(0).clip(1)
        return np.asarray(stats.rankdata(-np.column_stack([rates.mean(1), rates]), axis=0))

    photos = np.arange(len(hit))
    draws = stats.bootstrap(
        (photos,), lambda rows: places(rows)[:, 0], n_resamples=1000, vectorized=False,
        method="percentile", rng=0,
    ).confidence_interval  # fmt: skip
    found = places(photos)
    order = np.argsort(found[:, 0], kind="stable")
    figure = Figure((8, 1.2 + 0.25 * len(names)))
    axes, rows = figure.subplots(), np.arange(len(names))
    colours = [FAMILIES[family(results.records[names[each]])] for each in order]
    axes.hlines(rows, draws.low[order], draws.high[order], colours, linewidth=7, alpha=0.35)
    victims = sorted(unseen["victim"].unique())
    for victim, column, marker in zip(victims, found[order, 1:].T, "o^sDvP*X", strict=False):
        axes.plot(column, rows, marker, color="black", mfc="none", ms=5, label=short_name(victim))
    axes.set_yticks(rows, [names[each] for each in order])
    axes.set(xlabel="Place; 1 is best. A bar is the 95% range of the place in the mean.")
    axes.set(ylim=(len(names) - 0.5, -0.5), xticks=[1, *range(5, len(names) + 1, 5)])
    figure.legend(loc="outside right upper", title="Place on")
    return figure


def _worded(hits: "pd.Series[bool]") -> str:
    estimate = statistics.rate(int(hits.sum()), len(hits))
    return f"{hits.sum()}/{len(hits)} = " + percent(
        pd.Series(interval_columns("success", estimate))
    )


def fools_all(results: Results, attacks: Sequence[str]) -> pd.DataFrame:
    """Of the photos that every unseen victim has right, those that fool one, and all."""
    rows = {}
    for name in attacks:
        unseen = _unseen(results.only([name]))
        by_photo = events(unseen, "success").groupby(unseen["image"])
        eligible = by_photo["counted"].all()
        rows[name] = {
            "fools one or more": _worded(by_photo["hit"].any()[eligible]),
            "fools all": _worded(by_photo["hit"].all()[eligible]),
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def natural(results: Results, attack: str) -> pd.DataFrame:
    """How often each victim errs on clean photos, by whether the attack's surrogate does."""
    outcomes = results.only([attack]).outcomes.set_index("image")
    wrong = outcomes["clean_prediction"] != outcomes["label"]
    hard = wrong[outcomes["white_box"]]
    rows = {
        short_name(str(victim)): {
            "where the surrogate errs": _worded(errs[hard]),
            "where it is right": _worded(errs[~hard]),
        }
        for victim, errs in wrong[~outcomes["white_box"]].groupby(
            outcomes["victim"][~outcomes["white_box"]].to_numpy(), sort=False
        )
    }
    return pd.DataFrame.from_dict(rows, orient="index")
