"""What a release stored opens in every later one."""

from pathlib import Path

import transfer_lib as tl

HERE = Path(__file__).parent


def test_a_benchmark_of_0_3_0_opens_whole():
    run = tl.open_run(HERE / "benchmark-0.3.0")
    (name,) = run.attacks
    made, clean = run.adversarial(name), run.clean()
    assert ((made.images - clean.images) * 255).round().abs().max() == 16
    assert (made.sha256, clean.sha256) == (
        tl.record_of(made)["sha256"],
        run.results().records[name]["data"]["sha256"],
    )
    assert run.results().table()[["victim", "success_total"]].values.tolist() == [["=b", 2]]


def test_the_pipeline_s_scores_of_earlier_releases_open():
    results = tl.open_run(HERE.parents[1] / "reports/standard").results()
    assert results.only(["mi"]).means()["images"].item() == 100
