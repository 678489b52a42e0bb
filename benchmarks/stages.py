"""Running the pipeline's own stage commands in a scratch project, without DVC."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import transfer_lib

PROFILE = "scratch"


@contextmanager
def scratch_project(attack: str, data: dict[str, Any], model: str, budget: int) -> Iterator[Path]:
    profile = {
        "data": data,
        "models": {"only": model},
        "attack": {"budget": budget},
        "targeted": {},
    }
    params: dict[str, Any] = {"attacks": [attack], "variants": {}, "profiles": {PROFILE: profile}}
    params |= {
        key: []
        for key in ("enabled", "trained_attacks", "generators", "curves", "experiments", "studies")
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "dvc.yaml").touch()
        Path(folder, "params.yaml").write_text(json.dumps(params))
        yield Path(folder)


def run_stage(project: Path, stage: str, *arguments: str) -> int:
    """Run a stage, and return the most memory that it held, in bytes."""
    paths = [str(Path(transfer_lib.__file__).parents[1]), *sys.path]
    command = [sys.executable, "-m", f"transfer_lib.pipeline.{stage}", PROFILE, *arguments]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    return peak_memory(command, project, environment)


def peak_memory(command: list[str], folder: Path, environment: dict[str, str]) -> int:
    with subprocess.Popen(command, cwd=folder, env=environment) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
