"""Interruptions, full disks, rivals and foreign folders, through the real command."""

import resource
import signal
import time
from pathlib import Path

import pytest

from tests.desk import files, invoke, model, start, write_photos

# Its second method waits for as long as the file `hold` exists.
WAITING = """
import os, pathlib, time

@dataclass(frozen=True)
class Wait(tl.View):
    def __call__(self, images, copy, batch):
        while len(images) < 64 and os.path.exists("hold"):
            pathlib.Path("waiting").touch()
            time.sleep(0.01)
        return images

WAIT = tl.Method("wait", (Wait(),))
"""
GRID = [
    "benchmark", "--plugin", "mine.py", "--method", "mi", "--method", "wait", "--budget", "2",
    "--surrogate", model("a"), "--victim", model("b"), "--data", "many", "--out",
]  # fmt: skip


@pytest.fixture(autouse=True)
def many(desk):
    write_photos(desk / "many", 70)
    Path("mine.py").write_text(Path("mine.py").read_text() + WAITING)


def stop_in_the_last_shard(how):
    Path("hold").touch()
    with start(*GRID, "out") as run:
        try:
            while not Path("waiting").exists():
                assert run.poll() is None, run.stdout.read()
                time.sleep(0.01)
            assert "Another run is writing" in invoke(*GRID, "out", status=1)
        finally:
            run.send_signal(how)
        printed = run.stdout.read()
    for name in ("hold", "waiting"):
        Path(name).unlink()
    return run.returncode, printed


def test_after_a_full_disk_ctrl_c_and_kill_9_the_same_command_ends_with_the_same_files():
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    with start(*GRID, "out", preexec_fn=limit_files) as run:
        assert run.stdout.read().splitlines() == [
            "error: [Errno 27] File too large. Make room, and the same command goes on from here."
        ]
    status, printed = stop_in_the_last_shard(signal.SIGINT)
    assert (status, "Traceback" in printed) == (130, False)
    (shard,) = Path("out/work").glob("*/*.safetensors")
    written = shard.stat().st_mtime_ns
    assert stop_in_the_last_shard(signal.SIGKILL)[0] == -signal.SIGKILL
    assert shard.stat().st_mtime_ns == written

    assert "Computed 1 of 2" in invoke(*GRID, "out")
    invoke(*GRID, "whole")
    assert files("out") == files("whole")


@pytest.mark.parametrize(
    ("out", "cause"),
    [
        ("many", "within the input folder"),
        ("many/results", "within the input folder"),
        (".", "holds other files"),
        ("photos", "holds other files"),
        ("mine.py", "is a file"),
    ],
)
def test_inputs_and_foreign_files_are_never_touched(desk, out, cause):
    before = files(desk)
    assert cause in invoke(*GRID, out, status=1)
    assert files(desk) == before


def test_another_run_s_results_are_never_overwritten():
    invoke(*GRID, "out")
    before = files("out")
    for old, new, cause in [
        ("many", "photos", "differs in the images"),
        ("wait", "ni", "also has the method wait"),
        (model("b"), model("b").replace("b.safe", "c.safe"), "differs in the victim b"),
    ]:
        assert cause in invoke(*(new if each == old else each for each in GRID), "out", status=1)
    attack = ["attack", "mi", "--surrogate", model("a"), "--data", "many", "--out", "out"]
    assert "results of `benchmark`" in invoke(*attack, status=1)
    assert files("out") == before


def test_a_mistake_does_not_claim_the_folder():
    assert "near chance" in invoke(*GRID, "out", "--victim", "nets.py:build", status=1)
    invoke(*("photos" if each == "many" else each for each in GRID), "out")


def test_a_newer_format_is_refused():
    invoke(*GRID, "out")
    record = Path("out/run.json")
    record.write_text(record.read_text().replace('"format": 1', '"format": 2'))
    assert "Upgrade" in invoke(*GRID, "out", status=1)
