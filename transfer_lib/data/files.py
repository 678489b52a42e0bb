"""Finding the files of one kind in a folder, and naming them."""

import os
import unicodedata
import warnings
from collections.abc import Collection, Sequence
from itertools import product
from pathlib import Path, PurePosixPath
from typing import NamedTuple, NoReturn

from transfer_lib.core.errors import InputError, require, some
from transfer_lib.data.decoding import SUFFIXES


class Found(NamedTuple):
    paths: list[Path]
    ids: tuple[str, ...]
    ignored: tuple[str, ...]


def files_in(
    root: Path,
    expected: Collection[Path] = (),
    kind: str = "images",
    suffixes: Collection[str] = SUFFIXES,
) -> Found:
    """Every file of a kind below `root`, in order. Any other, unless `expected`, is warned of."""
    require(root.is_dir(), f"{root} is not a folder. Name the folder that holds the {kind}.")
    wanted: list[Path] = []
    others: list[Path] = []
    for parent, folders, names in os.walk(root, onerror=_refuse, followlinks=True):
        here = Path(parent)
        above = [each.resolve() for each in here.parents if each.is_relative_to(root)]
        require(here.resolve() not in above, f"{here} links back to a folder above it. Remove it.")
        hidden = [name for name in folders if name.startswith((".", "__MACOSX"))]
        folders[:] = [name for name in folders if name not in hidden]
        for path in (here / name for name in (*names, *hidden)):
            fits = path.suffix.lower() in suffixes and not path.name.startswith(".")
            (wanted if fits else others).append(path)
    require(wanted, f"{root} holds no {kind}. The known types are {', '.join(sorted(suffixes))}.")
    known = {path.absolute() for path in expected}
    ignored = tuple(sorted(_id(path, root) for path in others if path.absolute() not in known))
    if ignored:
        warnings.warn(f"Not read as {kind}, in {root}: {some(ignored)}.", stacklevel=3)
    wanted.sort()
    return Found(wanted, tuple(_id(path, root) for path in wanted), ignored)


def _id(path: Path, root: Path) -> str:
    name = os.fsencode(path.relative_to(root).as_posix()).decode("utf-8", "backslashreplace")
    # macOS stores the accents in a file's name as characters of their own.
    return unicodedata.normalize("NFC", name)


def _refuse(error: OSError) -> NoReturn:
    raise InputError(f"Cannot list {error.filename}: {error.strerror}.") from error


def spellings(ids: Sequence[str]) -> list[list[str]]:
    """Ways to name each of some files, the most exact first."""
    paths = [PurePosixPath(name) for name in ids]
    return [
        list(ids),
        [str(path.parent / path.stem) for path in paths],
        [name.partition("/")[2] or name for name in ids],
        [path.name for path in paths],
        [path.stem for path in paths],
    ]


def alike_spellings(ours: Sequence[str], theirs: Sequence[str]) -> tuple[list[str], list[str]]:
    """Two lists of files, each spelled so that they share the most names and repeat none."""
    pairs = product(
        *([s for s in spellings(ids) if len(set(s)) == len(s)] for ids in (ours, theirs))
    )
    best = max(pairs, key=lambda pair: len({*pair[0]} & {*pair[1]}), default=(ours, theirs))
    return list(best[0]), list(best[1])
