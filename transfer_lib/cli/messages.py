"""What a command prints: tables, notes, and mistakes without a traceback."""

import errno
import re
import sys
import warnings
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import wraps
from inspect import signature
from itertools import chain

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table

from transfer_lib.core.errors import InputError
from transfer_lib.core.own_code import own_fault

_INTERRUPTED = 130
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def say(text: str) -> None:
    _console().print(_printable(text), soft_wrap=True)


def show(header: Sequence[str], *sections: Iterable[Sequence[str]], align: bool = True) -> None:
    """Columns of figures that the terminal has no room for go on below, beside the first again."""
    rows = [[*map(_printable, row)] for row in (header, *chain(*sections))]
    console, widths = _console(), [max(map(cell_len, each)) + 3 for each in zip(*rows, strict=True)]
    blocks = [[0]]
    for place in range(1, len(header)):
        if (
            align
            and blocks[-1] != [0]
            and sum(widths[n] for n in (*blocks[-1], place)) > console.width + 3
        ):
            blocks.append([0])
        blocks[-1].append(place)
    for block in blocks:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for place in block:
            table.add_column(
                rows[0][place], justify="right" if place and align else "left", overflow="fold"
            )
        for row in rows[1:]:
            table.add_row(*(row[place] for place in block))
        console.print(table, *[""] * (block is not blocks[-1]), sep="\n")


def _console() -> Console:
    width = None if sys.stdout.isatty() else 200
    return Console(markup=False, highlight=False, emoji=False, width=width)


def _printable(text: str) -> str:
    """A file's name must not be able to steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text)


def with_plain_errors[**P](command: Callable[P, None]) -> Callable[P, None]:
    options = signature(command).parameters

    @wraps(command)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        told = set()

        def note(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
            if issubclass(category, UserWarning) and str(message) not in told:
                told.add(str(message))
                print(f"note: {_in_flags(str(message), options)}", file=sys.stderr)

        try:
            with warnings.catch_warnings():
                warnings.showwarning = note
                command(*args, **kwargs)
        except KeyboardInterrupt:
            print("Interrupted. The same command goes on from here.", file=sys.stderr)
            sys.exit(_INTERRUPTED)
        except BrokenPipeError:
            raise
        except (InputError, OSError) as error:
            full = getattr(error, "errno", None) in _FULL
            hint = ". Make room, and the same command goes on from here." * full
            sys.exit(f"error: {_in_flags(str(error), options)}{hint}")
        except Exception as error:
            if fault := own_fault(error):
                sys.exit(f"error: {fault}")
            raise

    return run


def _in_flags(message: str, options: Collection[str]) -> str:
    """The library's messages name Python's keywords."""

    def flag(found: re.Match[str]) -> str:
        name, value = found["name"], found["value"] or ""
        if name not in options:
            return found[0]
        dashed = name.replace("_", "-")
        return f"--no-{dashed}" if value == "False" else f"--{dashed} {value}".strip()

    return _printable(re.sub(r"(?<![\w/=-])(?P<name>\w+)=(?P<value>False|\w|')?", flag, message))
