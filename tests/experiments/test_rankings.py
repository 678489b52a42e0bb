"""What chapter 6 reads from stored outcomes, on outcomes whose answers are known."""

from dataclasses import replace

import pandas as pd
import pytest

from transfer_lib.figures import rankings
from transfer_lib.pipeline.report import Report


def planted(**fooled):
    """Attacks that fool each of the three unseen victims on its first so many photos."""
    stored = Report("quick").results("mi")
    rows = stored.outcomes.assign(clean_prediction=stored.outcomes["label"])
    victims = rows["victim"].unique()
    outcomes = [
        rows.assign(
            attack=name,
            prediction=rows["label"]
            + (rows["image"] < rows["victim"].map(dict(zip(victims, (20, *counts), strict=True)))),
        )
        for name, counts in fooled.items()
    ]
    records = dict.fromkeys(fooled, stored.records["mi"])
    return replace(stored, outcomes=pd.concat(outcomes, ignore_index=True), records=records)


def test_a_victim_that_reverses_the_order_has_a_tau_of_minus_one():
    results = planted(a=(18, 18, 1), b=(10, 10, 2), c=(4, 4, 3))
    taus = rankings.agreement(results)["Kendall's tau"]
    assert (taus["on inception_v3 alone"], taus["on vit_small alone"]) == (1, -1)
    assert [each.split()[0] for each in rankings.fools_all(results, ["b"]).iloc[0]] == [
        "10/20",
        "2/20",
    ]


def test_halves_tell_a_victim_s_own_order_from_the_photos_noise():
    alike = planted(a=(20, 20, 20), b=(10, 10, 10), c=(0, 0, 0))
    assert rankings.across_halves(alike) == pytest.approx((1, 1), abs=0.02)
    reversed_on_one = planted(a=(20, 20, 0), b=(10, 10, 10), c=(0, 0, 20))
    assert rankings.across_halves(reversed_on_one) == pytest.approx((1, -1 / 3), abs=0.02)


def test_natural_errors_are_split_by_the_surrogate_s():
    results = planted(a=(0, 0, 0))
    rows = results.outcomes
    rows.loc[rows["image"] < rows["white_box"].map({True: 4, False: 3}), "clean_prediction"] += 1
    assert [each.split()[0] for each in rankings.natural(results, "a").iloc[0]] == ["3/4", "0/16"]
