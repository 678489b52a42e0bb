"""Progress bars, shown only once work has gone on for a while."""

from typing import NoReturn

from tqdm import tqdm


def progress(description: str, total: int, unit: str) -> "tqdm[NoReturn]":
    """Set TQDM_DISABLE=1 to hide every bar."""
    return tqdm(desc=description, total=total, unit=unit, delay=3, mininterval=1, leave=False)
