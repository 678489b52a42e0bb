"""A stage that is forked from the warm process is the same as one that starts afresh."""

import subprocess

from tests.pipeline.project import WARM, Project

STAGE = "python -m transfer_lib.pipeline"


def test_it_gives_the_same_bytes_sees_edits_and_reports_faults(tmp_path):
    project = Project(tmp_path / "project").create()
    stages = " && ".join(f"{STAGE} {each}" for each in ("plan tiny", "data tiny", "attack tiny ni"))
    project.run(*WARM, "sh", "-c", stages)
    warm = project.files()
    project.run("sh", "-c", f"{STAGE} attack tiny ni")
    assert project.files() == warm

    script = f"""
        {STAGE} data tiny && echo 1/0 >> transfer_lib/pipeline/layout.py
        {STAGE} data tiny || {STAGE} nothing || exit 7
    """
    done = subprocess.run(
        [*WARM, "sh", "-c", script],
        cwd=project.root,
        env=project.env,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 7
    assert "ZeroDivisionError" in done.stderr
    assert "'nothing' is no stage" in done.stderr
    assert "leaked" not in done.stderr
