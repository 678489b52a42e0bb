"""What the commands share: reading settings, and telling the user of a mistake."""

import json
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from fractions import Fraction
from functools import wraps
from typing import Any, ParamSpec

from transfer_lib.core.errors import InputError, require

P = ParamSpec("P")

_WORDS = {"true": True, "false": False, "none": None, "null": None}


def with_plain_errors(command: Callable[P, None]) -> Callable[P, None]:
    @wraps(command)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        try:
            command(*args, **kwargs)
        except (InputError, OSError) as error:
            sys.exit(f"error: {error}")

    return run


def read_settings(pairs: Iterable[str]) -> dict[str, Any]:
    """From `--set` values such as epochs=3, eps=16/255, decay=true or targets=3,5."""
    settings = {}
    for pair in pairs:
        name, equals, text = (each.strip() for each in pair.partition("="))
        require(
            name and equals and text, f"--set takes NAME=VALUE, such as epochs=3, not {pair!r}."
        )
        require(name not in settings, f"--set gives {name} twice. Keep one.")
        settings[name] = _value(text)
    return settings


def _value(text: str) -> Any:
    if "," in text or text.startswith("["):
        return [_value(each.strip()) for each in text.strip("[]").split(",") if each.strip()]
    with suppress(ValueError):
        return json.loads(text)
    with suppress(ValueError, ZeroDivisionError):
        return float(Fraction(text))
    return _WORDS.get(text.lower(), text)
