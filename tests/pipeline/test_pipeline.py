"""The real dvc.yaml, run by DVC on a tiny profile."""

import json
import os
import shutil
import signal
import subprocess
import time

import pytest

import transfer_lib as tl
from tests.pipeline import dependencies
from tests.pipeline.project import ROOT, Project
from transfer_lib.pipeline.report import Report

TARGET = "summary@tiny"
STAGES = dependencies.stages_of(ROOT)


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
    shutil.copytree(ROOT / "reports/quick", project.root / "reports/quick")
    check_dependencies(project, stage, "profile=quick")


def with_later_stages(project):
    project.edit("params.yaml", "trained_attacks: []", "trained_attacks: [fdist, aa]")
    project.edit("params.yaml", "curves: []", "curves: [ni]")
    project.edit("params.yaml", "experiments: []", "experiments: [mistakes]")
    aimed = "  fdist: {method: fdist, targeted: true}\n  aa: {method: aa, targeted: true}\n"
    project.edit("params.yaml", "profiles:", aimed + "profiles:")
    project.edit("params.yaml", "budget: 4", "budget: 12")
    project.run("python", "-m", "transfer_lib.pipeline.plan", "tiny")


@pytest.mark.parametrize("name", ["fdist", "aa"])
def test_a_trained_attack_aims_at_classes_that_the_training_photos_have(project, name):
    with_later_stages(project)
    for stage in ("train", "trained_attack"):
        check_dependencies(project, stage, "profile=tiny", f"attack={name}")
    model = tl.load_model(f"local-dir:{project.root / 'first'}")
    seen = tl.predict(model, tl.load_images(project.root / "training")).argmax(1)
    record = tl.record_of(tl.load_images(project.root / "artifacts/tiny/adversarial" / name))
    assert set(record["target"]) <= set(seen.tolist())


def test_a_killed_generator_stage_resumes_and_the_next_reads_what_it_declares(project):
    small = "cgsp: {epochs: 150, width: 2, blocks: 0}"
    project.edit("params.yaml", "generators: []", "generators: [cgsp]")
    project.edit("params.yaml", "profiles:", "  cgsp: {method: cgsp, targeted: true}\nprofiles:")
    project.edit("params.yaml", "fdist: {epochs: 1}", small)
    project.edit("params.yaml", "count: 6", "count: 2")
    project.edit("transfer_lib/trainer.py", "seconds: float = 30", "seconds: float = 0.1")
    for stage in ("plan", "data", "baseline"):
        project.run("python", "-m", f"transfer_lib.pipeline.{stage}", "tiny")
    artifacts = project.root / "artifacts/tiny"
    command = ["python", "-m", "transfer_lib.pipeline.train", "tiny", "cgsp"]
    with subprocess.Popen(command, cwd=project.root, env=project.env) as run:
        try:
            while not list(artifacts.glob("checkpoints/cgsp/*.safetensors")):
                assert run.poll() is None
                time.sleep(0.01)
        finally:
            run.kill()
    (checkpoint,) = artifacts.glob("checkpoints/cgsp/*.safetensors")
    saved = tl.Trained.load(checkpoint)
    saved.record["passes"] += 10**6  # a mark that only a resumed training can carry
    saved.replace(checkpoint)
    for stage in ("train_generator", "generate"):
        check_dependencies(project, stage, "profile=tiny", "attack=cgsp")
    record = tl.record_of(tl.load_images(artifacts / "adversarial/cgsp"))
    assert record["settings"]["trained"]["passes"] == 10**6 + 150 * 6
    assert not checkpoint.parent.exists()
    pictures = (project.root / "reports/tiny/training/cgsp").glob("*.jpg")
    assert {int(path.stem) for path in pictures} >= set(record["target"])


def test_training_on_a_reported_photo_is_refused(project):
    shutil.copy(min((project.root / "photos").iterdir()), project.root / "training" / "copy.png")
    with_later_stages(project)
    with pytest.raises(AssertionError, match="1 training photos are also reported on"):
        project.run("python", "-m", "transfer_lib.pipeline.train", "tiny", "fdist")


def test_a_curve_and_an_experiment_read_what_they_declare(project, monkeypatch):
    project.save_model("second", seed=0)  # a twin, which makes only the same mistakes
    with_later_stages(project)
    check_dependencies(project, "curve", "profile=tiny", "attack=ni")
    check_dependencies(project, "experiment", "profile=tiny", "name=mistakes")
    monkeypatch.chdir(project.root)
    assert Report("tiny").curves("ni")["passes"].tolist() == [1, 2, 3]
    assert Report("tiny").experiment("mistakes")["value"].tolist() == [0, 1, 0]


def test_a_study_reads_what_it_declares_repeats_and_shows_no_photo_of_the_user_s(project):
    small = "    studies: {faces: {count: 6, training: 8, updates: 2, steps: 2}}\n"
    project.edit("params.yaml", "studies: []", "studies: [faces]")
    project.edit("params.yaml", "  unused:", small + "  unused:")
    project.run("python", "-m", "transfer_lib.pipeline.plan", "tiny")
    check_dependencies(project, "study", "profile=tiny", "name=faces")
    before = project.files()
    plan = project.root / "artifacts/tiny/plan/studies/faces.json"
    planned = plan.read_text()
    assert " threads" in planned
    plan.write_text(planned.replace(" threads", " others"))  # the record must name the stage's own
    project.run("python", "-m", "transfer_lib.pipeline.study", "tiny", "faces")
    plan.write_text(planned)
    assert project.files() == before
    written = {path.name for path in (project.root / "reports/tiny/studies/faces").iterdir()}
    assert written == {"scores.csv", "record.json"}


def test_an_undeclared_import_is_caught(project):
    project.edit(
        "transfer_lib/pipeline/data.py",
        "def data",
        "import transfer_lib.registry\ndef data",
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
            "UNUSED = 0\ndef climb",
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
    wait = "import pathlib; pathlib.Path('started').touch(); on_step(len(clean))"
    project.edit("transfer_lib/engine/loop.py", "on_step(len(clean))", wait)
    command = ["dvc", "repro", "-q", "stages/attack/dvc.yaml:attack@tiny-blurred"]
    with subprocess.Popen(command, cwd=project.root, env=project.env, process_group=0) as run:
        try:
            while not (project.root / "started").exists():
                assert run.poll() is None
                time.sleep(0.05)
        finally:
            os.killpg(run.pid, signal.SIGKILL)
    assert not (folder / "blurred").exists()

    project.edit("params.yaml", ", steps: 1000000", "")
    project.edit("transfer_lib/engine/loop.py", wait, "on_step(len(clean))")
    assert project.repro(TARGET) <= {"attack blurred"}
    assert project.files() == before


def test_dvc_shows_the_metrics_and_sends_no_analytics(finished):
    shown = json.loads(
        finished.run("dvc", "metrics", "show", "--json", "reports/tiny/metrics.json")
    )
    assert shown[""]["data"]["reports/tiny/metrics.json"]["data"].keys() == {"ni", "blurred"}
    assert finished.run("dvc", "config", "core.analytics").strip() == "false"
