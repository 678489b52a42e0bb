import subprocess
import sys
import time
from pathlib import Path

import pytest
from typer.testing import CliRunner

import transfer_lib as tl
from tests import tiny
from tests.pipeline.project import Project
from transfer_lib.cli.main import app
from transfer_lib.cli.options import read_settings

COMMAND = str(Path(sys.executable).with_name("transfer-lib"))
TRAIN = "train cda --surrogate local-dir:first --data photos --set width=2 --set blocks=0".split()  # noqa: SIM905


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    Project(tmp_path).save_model("first", seed=0)
    tl.save_images(tmp_path / "photos", tiny.images(6))
    (tmp_path / "photos/transfer-lib.json").unlink()
    monkeypatch.chdir(tmp_path)


def invoke(*arguments):
    return CliRunner().invoke(app, arguments)


def test_after_kill_9_the_same_command_ends_with_the_same_file():
    command = [*TRAIN, "--set", "epochs=120", "--checkpoint-seconds", "0.1", "--out"]
    with subprocess.Popen([COMMAND, *command, "resumed"]) as run:
        try:
            while not Path("resumed.checkpoint").exists():
                assert run.poll() is None
                time.sleep(0.01)
        finally:
            run.kill()
    assert not Path("resumed").exists()
    printed = invoke(*command, "resumed").output
    assert all(each in printed for each in ("Resuming", "cross-entropy", "█", "1,080 passes"))
    tl.train(
        "cda", "local-dir:first", tl.load_images("photos"), width=2, blocks=0, epochs=120
    ).save("whole")
    assert Path("resumed").read_bytes() == Path("whole").read_bytes()
    assert sorted(path.name for path in Path().iterdir()) == ["first", "photos", "resumed", "whole"]


def test_a_method_that_cannot_resume_trains_too():
    assert invoke("train", "rhp", *TRAIN[2:6], "--set", "epochs=1", "--out", "rhp").exit_code == 0
    assert tl.Trained.load("rhp").record["method"] == "rhp"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--out", "photos"], "exists already"),
        (["--out", "first/config.json/below"], "config.json"),
        (["--out", "new", "--set", "epoch=1"], "Did you mean 'epochs'"),
        (["--out", "new", "--set", "seed=1"], "Unknown setting"),
        (["--out", "new", "--set", "epochs"], "NAME=VALUE"),
        (["--out", "new", "--set", "width=3"], "twice"),
        (["--out", "new", "--set", "rate=fast"], "must be a number"),
        (["--out", "new", "--data", "nowhere"], "not a folder"),
    ],
)
def test_a_mistake_is_a_message(arguments, cause):
    result = invoke(*TRAIN, *arguments)
    assert isinstance(result.exception, SystemExit)
    assert cause in result.output
    assert not Path("new").exists()


def test_settings_are_read_as_people_type_them():
    typed = [
        "eps=16/255",
        "rate = 1e-3",
        "decay=True",
        "crop=None",
        "targets=[3, 5]",
        "layer=layer3.1",
    ]
    assert list(read_settings([*typed, "share=.5", "taps=a,b"]).values()) == [
        16 / 255, 0.001, True, None, [3, 5], "layer3.1", 0.5, ["a", "b"],
    ]  # fmt: skip
