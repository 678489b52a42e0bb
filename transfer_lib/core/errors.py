"""How the library tells a user that something is wrong."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A mistake in what the caller passed. The message names the cause and the fix."""


class StalledWarning(UserWarning):
    """The surrogate gave some images no direction to move in."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)


def unknown(kind: str, name: object, choices: Iterable[str]) -> InputError:
    """The error for a name that is not among `choices`."""
    choices = list(choices)
    close = get_close_matches(str(name), choices, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} The choices are: {', '.join(choices)}.")


def some(items: Iterable[object], most: int = 5) -> str:
    """The first few items, for a message."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def check_keys(
    mapping: object, where: str, needed: Collection[str], optional: Collection[str] = ()
) -> None:
    if not isinstance(mapping, dict):
        raise InputError(f"{where} must be a mapping of {', '.join([*needed, *optional])}.")
    for key in mapping:
        if key not in needed and key not in optional:
            raise unknown(f"key in {where}:", key, [*needed, *optional])
    for key in needed:
        require(key in mapping, f"{where} lacks the key {key}. Add it.")
