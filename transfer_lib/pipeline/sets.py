"""Where a profile's labelled sets for other tasks are."""

import os
from pathlib import Path

SETS_VARIABLE = "TRANSFER_LIB_SETS"
SETS = ("detection", "shapes3d", "speech", "text")


def sets_folder(named: str | None, root: Path) -> Path | None:
    """None for a profile that names no folder, and so generates its data."""
    return None if named is None else root / Path(os.environ.get(SETS_VARIABLE, named)).expanduser()
