"""Settings as a user gives them, and as a record holds them."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from transfer_lib.core.errors import require


def as_declared(annotation: object, key: str, value: Any) -> Any:
    """The value as the plain type that the setting is declared with."""
    declared = annotation.__name__ if isinstance(annotation, type) else str(annotation)
    if value is None and declared.endswith("| None"):
        return None
    if declared.removesuffix(" | None") == "int":
        require(isinstance(value, Integral), f"{key} must be a whole number, not {value!r}.")
        return int(value)
    if declared.removesuffix(" | None") == "float":
        finite = isinstance(value, Real) and math.isfinite(value)
        require(finite, f"{key} must be a number, not {value!r}.")
        return float(value)
    if declared.removesuffix(" | None") == "bool":
        require(isinstance(value, bool), f"{key} must be True or False, not {value!r}.")
    return tuple(value) if isinstance(value, list | range) else value


def plain(value: Any) -> Any:
    """A value as JSON can hold it. Images, weights and recipes describe themselves."""
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, Mapping):
        return {str(key): plain(each) for key, each in value.items()}
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    return plain(value.describe()) if hasattr(value, "describe") else type(value).__name__
