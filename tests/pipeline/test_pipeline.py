"""The real dvc.yaml, run by DVC on a tiny profile."""

import json
import os
import shutil
import signal
import subprocess
import time

import pytest
from ruamel.yaml import YAML

from tests.pipeline import dependencies
from tests.pipeline.project import ROOT, Project

TARGET = "summary@tiny"
STAGES = YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("pipeline") / "project").create()
    project.repro(TARGET)
    return project


@pytest.fixture
def project(finished, tmp_path):
    return Project(shutil.copytree(finished.root, tmp_path / "project"))


def check_dependencies(project, stage, *item):
    project.run("python", dependencies.__file__, stage, *item)


@pytest.mark.parametrize("stage", ["data", "baseline", "attack", "score", "summary"])
def test_a_stage_runs_without_dvc_reads_what_it_declares_and_repeats_its_bytes(project, stage):
    before = project.files()
    check_dependencies(project, stage, "profile=tiny", "attack=ni")
    assert project.files() == before


@pytest.mark.parametrize("stage", [name for name in STAGES if name.startswith("figures")])
def test_a_figure_stage_reads_what_it_declares(project, stage):
    shutil.copytree(ROOT / "reports/quick/scores", project.root / "reports/quick/scores")
    check_dependencies(project, stage, "profile=quick")


def test_an_undeclared_import_is_caught(project):
    project.edit(
        "transfer_lib/pipeline/data.py",
        "from pathlib",
        "import transfer_lib.registry\nfrom pathlib",
    )
    with pytest.raises(AssertionError, match=r"not in deps.*registry\.py"):
        check_dependencies(project, "data", "profile=tiny")


def test_changes_that_affect_no_result_rerun_nothing(project):
    project.edit("params.yaml", "count: 1,", "count: 2,")
    project.edit("params.yaml", "budget: 4", "budget: 5")
    project.edit("transfer_lib/attacks/inputs/dim.py", "= 0.5", "= 0.6")
    project.edit("transfer_lib/attacks/inputs/tim.py", "METHOD =", "# a comment\nMETHOD =")
    assert project.repro(TARGET) == set()


@pytest.mark.parametrize(
    ("path", "old", "new", "stale"),
    [
        ("params.yaml", "kernel_size: 3", "kernel_size: 5", {"attack blurred"}),
        ("transfer_lib/attacks/optimisers/mi.py", "= 1.0", "= 0.9", {"attack ni"}),
        (
            "transfer_lib/engine/loop.py",
            "def climb",
            "\ndef climb",
            {"attack ni", "attack blurred"},
        ),
        ("transfer_lib/figures/rates.py", "8.5", "9", {"summary"}),
    ],
)
def test_a_change_makes_only_its_own_stages_stale(project, path, old, new, stale):
    project.edit(path, old, new)
    assert project.stale() == stale


def test_other_weights_under_the_same_name_are_scored_anew(project):
    project.save_model("second", seed=2)
    assert project.stale() == {"baseline", "score ni", "score blurred"}


def test_a_changed_photo_is_read_anew(project):
    first, second, *_ = sorted((project.root / "photos").iterdir())
    shutil.copy(first, second)
    assert project.stale() == {"data"}


def test_a_killed_run_leaves_nothing_half_written_and_the_next_goes_on(project):
    before, folder = project.files(), project.root / "artifacts/tiny/adversarial"
    project.edit("params.yaml", "kernel_size: 3", "kernel_size: 3, steps: 1000000")
    command = ["dvc", "repro", "-q", TARGET]
    with subprocess.Popen(command, cwd=project.root, env=project.env, process_group=0) as run:
        try:
            while not list(folder.glob(".blurred.*.partial/blurred")):
                assert run.poll() is None
                time.sleep(0.05)
        finally:
            os.killpg(run.pid, signal.SIGKILL)
    assert not (folder / "blurred").exists()

    project.edit("params.yaml", ", steps: 1000000", "")
    assert project.repro(TARGET) <= {"attack blurred"}
    assert project.files() == before


def test_dvc_shows_the_metrics_and_sends_no_analytics(finished):
    shown = json.loads(
        finished.run("dvc", "metrics", "show", "--json", "reports/tiny/metrics.json")
    )
    assert shown[""]["data"]["reports/tiny/metrics.json"]["data"].keys() == {"ni", "blurred"}
    assert finished.run("dvc", "config", "core.analytics").strip() == "false"
