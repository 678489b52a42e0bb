"""Where a profile's files are, and how a stage is called."""

import argparse
import gc
import sys
from collections.abc import Callable
from dataclasses import dataclass
from inspect import signature
from pathlib import Path

from transfer_lib.core.errors import InputError


@dataclass(frozen=True)
class Layout:
    """`artifacts` stay out of git; `reports` are committed."""

    profile: str

    @property
    def root(self) -> Path:
        here = Path.cwd()
        for folder in (here, *here.parents):
            if (folder / "dvc.yaml").exists():
                return folder
        raise InputError("No dvc.yaml here or above. Run this inside a clone of the project.")

    @property
    def artifacts(self) -> Path:
        return self.root / "artifacts" / self.profile

    @property
    def reports(self) -> Path:
        return self.root / "reports" / self.profile

    def made(self, path: Path) -> Path:
        """`path`, or an error if no earlier stage has written it."""
        if not path.exists():
            fix = f"List {self.profile} under `enabled` in params.yaml, and run `make repro`."
            if self.profile == "contest":
                fix = f"Run `python -m transfer_lib.pipeline contest {path.name}`."
            raise InputError(f"{path.relative_to(self.root)} does not exist yet. {fix}")
        return path


def run_stage(stage: Callable[..., None]) -> None:
    """Call a stage with its parameters as command-line arguments."""
    parser = argparse.ArgumentParser(description=stage.__doc__)
    for name, parameter in signature(stage).parameters.items():
        if parameter.default is False:
            parser.add_argument(f"--{name}", action="store_true")
        else:
            parser.add_argument(name)
    # Or the collector would walk the objects of torch's imports, again and again.
    gc.freeze()
    try:
        stage(**vars(parser.parse_args()))
    except InputError as error:
        sys.exit(f"error: {error}")
    finally:
        gc.unfreeze()  # or triton would report its objects as leaked, at exit
