"""Labels as people give them: in a table, or as the names of folders."""

import csv
import re
import unicodedata
import warnings
from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pandas as pd
import torch
from torch import Tensor

from transfer_lib.core.errors import InputError, require, some, unknown
from transfer_lib.data.imagenet import wordnet_ids

_NUMBER = re.compile(r"[0-9]{1,9}([.,]0{1,2})?")
_WORDNET_ID = re.compile(r"n[0-9]{8}")


def read_rows(path: Path, key: str, *needed: str, **dialect: Any) -> pd.DataFrame:
    """A CSV or Excel file as text, with lower-case column names, and `key` filled in each row."""
    wanted = " and ".join([key, *needed])
    form = f"It must be UTF-8 CSV or .xlsx, whose first row names the columns {wanted}."
    try:
        if path.suffix.lower() == ".xlsx":
            table = pd.read_excel(path, dtype=str, na_filter=False, engine="openpyxl")
        else:
            with path.open(encoding="utf-8-sig") as file:
                # With one column, the search for a separator would settle on a letter.
                dialect.setdefault("sep", "," if file.readline().strip('"\n ').isalpha() else None)
            with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
                table = pd.read_csv(
                    path, engine="python", dtype=str, na_filter=False, encoding="utf-8-sig",
                    index_col=False, **dialect,
                )  # fmt: skip
    except pd.errors.ParserWarning as error:
        raise InputError(
            f"{path} has a row with more cells than its header. Quote text that has a separator."
        ) from error
    except (OSError, ValueError, KeyError, csv.Error, BadZipFile) as error:
        raise InputError(f"Cannot read {path}: {error}. {form}") from error
    table.columns = table.columns.astype(str).str.strip().str.lower()
    found = table.columns.tolist()
    require(
        len(set(found)) == len(found)
        and all(name in found and f"{name}.1" not in found for name in (key, *needed)),
        f"{path} has the columns {some(found)}. {form}",
    )
    table = table.fillna("").map(lambda text: unicodedata.normalize("NFC", text.strip()))
    table = table[(table != "").any(axis=1)]
    require(len(table), f"{path} has no rows below its header.")
    nameless = table.index[table[key] == ""]
    require(nameless.empty, f"{path} has no {key} in row {some(nameless + 1)} below its header.")
    return table


def read_table(path: Path, key: str, needed: str) -> pd.DataFrame:
    """`read_rows`, indexed by the column `key`."""
    table = read_rows(path, key, needed)
    repeated = table[key][table[key].duplicated()]
    require(repeated.empty, f"{path} lists {some(repeated)} more than once. Keep one row each.")
    return table.set_index(key)


def class_numbers(
    names: "pd.Series[str]", classes: Sequence[str] | None, source: Path
) -> tuple[Tensor, tuple[str, ...] | None]:
    """Number each label, and return the class names where they define the numbering.

    Without `classes`, numbers stand for themselves, WordNet ids are ImageNet's classes, and
    other names are numbered in sorted order, as torchvision's ImageFolder does.
    """
    blank = names.index[names == ""]
    require(blank.empty, f"{source} gives no class for {some(blank)}. Fill it in.")
    negative = names.index[names.str.fullmatch(r"-[0-9]+")]
    require(
        classes or negative.empty,
        f"{source} gives {some(negative)} a negative class. Classes count from 0.",
    )
    numeric = names.map(lambda name: bool(_NUMBER.fullmatch(name)))
    if numeric.all() and not (classes and set(names) <= set(classes)):
        numbers = torch.tensor([int(float(name.replace(",", "."))) for name in names])
        return numbers, None if classes is None else tuple(classes)
    if classes is None:
        require(
            not numeric.any(),
            f"{source} mixes class numbers with {some(map(repr, names[~numeric].unique()))}. "
            "Use whole numbers from 0 throughout, or list every class in order with classes=.",
        )
        wordnet = all(_WORDNET_ID.fullmatch(name) for name in names)
        classes = wordnet_ids() if wordnet else sorted(set(names))
        plain = pd.Series(classes).str.normalize("NFKC").str.casefold().str.strip(" .")
        if alike := list(compress(classes, plain.duplicated(keep=False))):
            warnings.warn(
                f"In {source}, {some(map(repr, alike))} are different classes.", stacklevel=4
            )
    number = {unicodedata.normalize("NFC", name): index for index, name in enumerate(classes)}
    for name in names:
        if name not in number:
            raise unknown(f"class in {source}:", name, classes)
    return torch.tensor([number[name] for name in names]), tuple(classes)
