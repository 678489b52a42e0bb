"""Any folder of images as an image set."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from transfer_lib.core.errors import require, some
from transfer_lib.core.pixels import Size, as_size
from transfer_lib.data.decoding import check_headers, file_reader, shared_size
from transfer_lib.data.files import files_in, spellings
from transfer_lib.data.imageset import ImageSet
from transfer_lib.data.labels import class_numbers, read_table
from transfer_lib.data.nips17 import TABLE, read_layout
from transfer_lib.data.storage import MANIFEST, read_stored


def load_images(
    folder: str | Path,
    *,
    size: int | Size | None = None,
    labels: str | Path | None = None,
    classes: Sequence[str] | None = None,
    verify: bool = False,
) -> ImageSet:
    """Open a folder of images without reading them yet.

    Labels come from the table `labels` or the folder's `labels.csv` (columns `filename`, `label`
    and optionally `target`), else from class subfolders, else there are none. `classes` lists the
    class names in the order of the model's outputs. Each image is scaled to cover `size`, and
    cropped at the centre. By default that is 224, but squares of one size up to 512 keep theirs.
    The NIPS 2017 layout is recognised, and a folder written by `save_images` comes back as saved.
    `verify` reads every header now, to refuse at once the files that are unreadable or too large.
    """
    root = Path(folder).expanduser()
    require(root.is_dir(), f"{root} is not a folder. Name the folder that holds the images.")
    if (root / MANIFEST).exists():
        require(
            size is None and labels is None and classes is None,
            f"{root} was written by save_images and is read as stored. "
            "Leave out size=, labels= and classes=.",
        )
        return read_stored(root)
    shape = as_size(224 if size is None else size)
    table = root / "labels.csv" if labels is None else Path(labels).expanduser()
    has_table = labels is not None or table.exists()
    paths, ids, ignored = files_in(root, [table, root / TABLE])
    if verify:
        check_headers(paths)
    if not has_table and (root / TABLE).exists():
        require(classes is None, f"{root} has ImageNet's classes. Leave out classes=.")
        data = read_layout(root, shape)
        unlisted = sorted(set(ids) - {f"images/{name}.png" for name in data.ids})
        if unlisted:
            warnings.warn(
                f"Not read, as {TABLE} has no row for them: {some(unlisted)}.", stacklevel=2
            )
        return replace(data, ignored=(*ignored, *unlisted))

    own = shared_size(paths) if size is None else None
    if own is not None and own[0] == own[1] <= 512:
        shape = own  # prepared for a model already
    data = ImageSet(ids, file_reader(paths, shape), folder=root.absolute(), ignored=ignored)
    return _with_table(data, table, classes) if labels else labelled(data, root, table, classes)


def labelled(data: ImageSet, root: Path, table: Path, classes: Sequence[str] | None) -> ImageSet:
    """With the labels of `table` if it exists, or else of the class folders."""
    if table.exists():
        return _with_table(data, table, classes)
    return _with_folder_names(data, root, classes)


def given_images(data: str | Path | ImageSet, size: Size | None = None) -> ImageSet:
    if isinstance(data, ImageSet):
        return data
    require(isinstance(data, str | Path), f"Give a folder or an image set, not {type(data)}.")
    return load_images(data, size=size_for(data, size), verify=True)


def size_for(folder: str | Path, wanted: Size | None) -> Size | None:
    """A folder that `save_images` wrote is read as stored."""
    return None if (Path(folder).expanduser() / MANIFEST).exists() else wanted


def rows_for(ids: Sequence[str], table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """The row of each file, in order."""
    table.index = table.index.str.replace("\\", "/").str.removeprefix("./")
    # Tables often leave out the subfolder, as in images/ beside labels.csv, or the extension.
    names = max(spellings(ids), key=lambda each: table.index.isin(each).sum())
    unlabelled = sorted(set(names) - set(table.index))
    absent = sorted(set(table.index) - set(names))
    require(
        not unlabelled,
        f"{path} has no row for {some(unlabelled)}. Add one, or move the file."
        + f" No file is called {some(map(repr, absent))}." * bool(absent),
    )
    require(not absent, f"{path} lists {some(absent)}, which the folder lacks. Remove the row.")
    require(
        len(set(names)) == len(names) == len(table),
        f"Some files share a file name. In {path}, give each one's path within the folder.",
    )
    return table.loc[names]


def _with_table(data: ImageSet, path: Path, classes: Sequence[str] | None) -> ImageSet:
    table = rows_for(data.ids, read_table(path, "filename", "label"), path)
    if "target" not in table:
        table = table.rename(columns={"targeted_label": "target"})  # TransferAttack's name
    columns = [table[column] for column in ("label", "target") if column in table]
    numbers, known = class_numbers(pd.concat(columns), classes, path)
    labels, *targets = numbers.split(len(table))
    return replace(data, labels=labels, targets=targets[0] if targets else None, classes=known)


def _with_folder_names(data: ImageSet, root: Path, classes: Sequence[str] | None) -> ImageSet:
    loose = [name for name in data.ids if "/" not in name]
    if len(loose) == len(data):
        return data
    require(
        not loose,
        f"{root} has class folders, and also {some(loose)} outside them. Move each into its "
        "class's folder, or give every label in labels.csv.",
    )
    inner = {tuple(name.split("/")[:2]) for name in data.ids if name.count("/") > 1}
    below = {second for _, second in inner}
    require(
        len(below) < 2 or (len(below) == len(inner) and len({first for first, _ in inner}) > 1),
        f"{root} has folders within folders, so it is unclear which are the classes. Name the one "
        f"that holds the class folders, such as {root / data.ids[-1].partition('/')[0]}.",
    )
    names = pd.Series([name.partition("/")[0] for name in data.ids], index=data.ids)
    labels, known = class_numbers(names, classes, root)
    if known is not None and len(known) == 1:
        return data  # a lone subfolder, such as images/, is not a class
    return replace(data, labels=labels, classes=known)
