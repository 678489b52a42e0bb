import math

import numpy as np
import pandas as pd
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

import transfer_lib as tl
from tests import tiny
from tests.attacks.by_hand import IMAGES, MODEL
from transfer_lib.evaluation import statistics
from transfer_lib.evaluation.metrics import alpha2, events, interest_class_rank
from transfer_lib.evaluation.results import OPTIONAL_COLUMNS

seeds = st.integers(0, 999)


def normal(seed, *shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed), dtype=torch.float64)


def outcomes(target, *rows):
    columns = ["clean_prediction", "prediction", "surrogate_fooled", "surrogate_formal"]
    table = pd.DataFrame(rows, columns=columns).assign(label=0, target=target, alignment=0.0)
    return table.assign(noise_prediction=table["clean_prediction"]).astype(OPTIONAL_COLUMNS)


def counts(table, rate):
    return tuple(events(table, rate)[["hit", "counted"]].sum())


def test_each_definition_counts_what_it_says():
    table = outcomes(
        None,
        (0, 1, True, True),  # a real transfer
        (0, 0, True, True),  # the victim held
        (0, 2, False, False),  # only the victim fell
        (3, 3, True, True),  # wrong from the start, and unchanged
        (3, 0, True, False),  # wrong from the start, and corrected
        (3, 3, False, False),
    )
    assert counts(table, "success") == (2, 3)
    assert counts(table, "asr") == (4, 6)
    assert counts(table, "fooling_rate") == (2, 4)
    assert counts(table, "formal_rate") == (1, 3)
    assert counts(table, "clean_accuracy") == (3, 6)
    assert counts(table, "noise") == (0, 3)


def test_a_targeted_attack_succeeds_only_on_its_target():
    table = outcomes(5, (0, 5, True, True), (0, 1, True, True), (5, 5, True, False))
    assert counts(table, "success") == (1, 2)
    assert counts(table, "fooling_rate") == (2, 3)
    assert counts(table, "formal_rate") == (1, 2)


@given(seed=seeds, k=st.integers(1, 9))
def test_a_rank_above_k_is_a_top_k_error_under_any_rising_map(seed, k):
    logits, labels = normal(seed, 20, 10), torch.arange(20) % 10
    ranks = interest_class_rank(logits, labels)
    assert torch.equal(ranks > k, (logits.topk(k).indices != labels[:, None]).all(1))
    assert torch.equal(ranks, interest_class_rank(logits.exp() + 3, labels))


@given(seed=seeds, count=st.integers(1, 30))
def test_alpha2_is_the_norm_of_the_mean_outer_product_in_any_basis(seed, count):
    a, b = normal(seed, count, 7), normal(seed + 1, count, 4)
    expected = float((F.normalize(a).T @ F.normalize(b) / count).norm())
    rotation = torch.linalg.qr(normal(seed + 2, 7, 7)).Q
    assert alpha2(a, b) == pytest.approx(expected)
    assert alpha2(3 * a @ rotation, b) == pytest.approx(expected)
    assert count > 1 or alpha2(a, b) == pytest.approx(1)


def test_alpha2_of_unrelated_outputs_is_one_over_root_n():
    assert alpha2(normal(0, 400, 50), normal(1, 400, 50)) == pytest.approx(1 / 20, rel=0.1)


def test_alpha1_is_one_on_the_surrogate_and_agrees_with_stored_results():
    other = tiny.smooth(1)
    table = tl.alphas("mi", MODEL, [MODEL, other, tiny.smooth(classes=4)], IMAGES)
    assert table["alpha1"][0] == 1
    assert table["alpha2"][0] < 1
    attacks = {"ours": tl.attack("mi", MODEL, IMAGES), "theirs": tl.attack("mi", other, IMAGES)}
    results = tl.score(attacks, IMAGES, other)
    assert results.alpha1("ours", "theirs").value == pytest.approx(table["alpha1"][1])
    assert results.table()["alpha2"][0] == pytest.approx(table["alpha2"][1])


def test_wilson_s_interval_matches_newcombe_s_worked_example():
    assert statistics.rate(81, 263) == pytest.approx((0.3080, 0.2553, 0.3662), abs=1e-4)
    assert all(map(math.isnan, statistics.rate(0, 0)))


def test_the_interval_of_a_mean_treats_the_image_as_the_unit():
    one = (np.arange(100) < 40).astype(float)[:, None]
    alone, repeated = (statistics.mean_rate(one.repeat(n, 1), np.ones((100, n))) for n in (1, 6))
    assert tuple(repeated) == pytest.approx(tuple(alone), abs=0.02)  # Wilson may widen one
    assert alone == pytest.approx(statistics.rate(40, 100), abs=0.02)


def test_no_interval_claims_certainty():
    ones = np.ones((20, 3))
    assert statistics.mean_rate(ones, ones).low < 0.9
    gain, p_value = statistics.paired_difference(ones, ones, ones)
    assert gain.low < 0 < gain.high
    assert p_value == 1


@pytest.mark.parametrize("victims", [1, 3])
def test_a_paired_test_looks_at_the_images_that_differ(victims):
    first, second = np.zeros((2, 100, victims))
    first[:50], second[9:51] = 1, 1
    gain, p_value = statistics.paired_difference(first, second, np.ones_like(first))
    assert gain.value == pytest.approx(0.08)
    assert 0 < gain.low < 0.08 < gain.high < 0.16
    assert p_value == pytest.approx(2 * 11 / 1024)  # nine won and one lost


def test_one_hit_does_not_make_a_mean_rate_look_certain():
    hit = np.zeros((8, 3))
    hit[0, 0] = 1
    assert statistics.mean_rate(hit, np.ones((8, 3))).high >= statistics.rate(1, 24).high > 0.2
