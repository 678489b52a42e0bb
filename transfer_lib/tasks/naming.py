"""Names for the files that a task writes."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath


def file_stems(ids: Sequence[str]) -> list[str]:
    """In order, apart from each other, and unable to lead out of their folder."""
    stems = (re.sub(r"[^\w-]+", "_", PurePosixPath(name).stem)[:50] for name in ids)
    return [f"{row:06d}-{stem}" for row, stem in enumerate(stems)]
