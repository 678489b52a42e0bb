"""A task's inputs, with what is true of each."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import torch

from transfer_lib.core.errors import InputError, require, some
from transfer_lib.core.provenance import Record
from transfer_lib.data.imageset import ImageSet

_COLUMNS = ("truths", "ids", "aims", "noise", "origins")


class Lazy(Sequence[Any]):
    """A sequence that makes each item when it is asked for."""

    def __init__(self, sources: Iterable[Any], make: Callable[[Any], Any]) -> None:
        self._sources, self._make = list(sources), make

    def __len__(self) -> int:
        return len(self._sources)

    def __getitem__(self, row: Any) -> Any:
        chosen = self._sources[row]
        return Lazy(chosen, self._make) if isinstance(row, slice) else self._make(chosen)


@dataclass(frozen=True, eq=False, repr=False)
class Examples:
    """Inputs of any size. Without `truths`, each model's clean answer is the reference.

    An attack returns these too: then `aims` holds its targets, `noise` its random control,
    `origins` the hashes of the clean inputs, and `record` its settings and cost.
    """

    inputs: Sequence[Any]
    truths: Sequence[Any] | None = None
    ids: Sequence[str] = ()
    classes: tuple[str, ...] | None = None
    aims: Sequence[Any] | None = None
    noise: Sequence[Any] | None = None
    record: Record = field(default_factory=dict)
    origins: Sequence[bytes] | None = None

    def __post_init__(self) -> None:
        require(not isinstance(self.inputs, str), "Give a list of inputs, even for one.")
        require(len(self.inputs), "There are no inputs.")
        ids = self.ids if len(self.ids) else range(len(self))
        object.__setattr__(self, "ids", tuple(map(str, _by_position(ids))))
        for name in ("inputs", *_COLUMNS):
            object.__setattr__(self, name, column := _by_position(getattr(self, name)))
            count = len(self if column is None else column)
            require(count == len(self), f"There are {count} {name} for {len(self)} inputs.")

    def __len__(self) -> int:
        return len(self.inputs)

    def __repr__(self) -> str:
        return f"<{len(self)} examples>"

    def __getitem__(self, rows: slice) -> "Examples":
        require(isinstance(rows, slice), "Take a slice, such as data[3:4], or use data.inputs.")
        return self.take(range(len(self))[rows])

    def take(self, rows: Iterable[int]) -> "Examples":
        rows = list(rows)
        columns: dict[str, Any] = {
            name: Lazy(rows, column.__getitem__)
            for name in ("inputs", *_COLUMNS)
            if (column := getattr(self, name)) is not None
        }
        return replace(self, **columns)

    @cached_property
    def keys(self) -> list[bytes]:
        """A hash of each input, which decides its random draws."""
        return [key_of(each) for each in self.inputs]

    def describe(self) -> Record:
        return {"sha256": hashlib.sha256(b"".join(self.keys)).hexdigest(), "count": len(self)}


def _by_position(column: Any) -> Any:
    """An array as a list. A table's column would otherwise be read by its index."""
    if not hasattr(column, "tolist"):
        return column
    return column.tolist() if column.ndim == 1 else list(torch.as_tensor(column))


def check_classes(labels: Iterable[Any], width: int, model: str) -> None:
    strays = {
        each for each in labels if not (isinstance(each, Integral) and 0 <= int(each) < width)
    }
    require(
        not strays,
        f"{some(sorted(map(repr, strays)))} is no class of {model}, whose classes are the numbers "
        f"0 to {width - 1}.",
    )


def key_of(item: Any) -> bytes:
    if isinstance(item, str):
        return hashlib.sha256(item.encode(errors="surrogatepass")).digest()
    values = torch.as_tensor(item).detach().to("cpu", torch.float32).contiguous().numpy()
    return hashlib.sha256(str(values.shape).encode() + values.tobytes()).digest()


def as_examples(data: Any, labelled: bool = False) -> Examples:
    """From examples, a list or tensor of inputs, or an image set, whose labels may be kept."""
    if isinstance(data, Examples):
        return data
    if isinstance(data, ImageSet):
        images = Lazy(range(len(data)), lambda row: data.load([row])[0])
        labels = data.labels.tolist() if labelled and data.labels is not None else None
        return Examples(images, labels, data.ids, data.classes if labelled else None)
    if isinstance(data, str) or not (isinstance(data, Sequence) or hasattr(data, "tolist")):
        raise InputError(
            f"Give tl.Examples or a list of inputs, not {data!r:.60}. The task's load reads files."
        )
    return Examples(list(_by_position(data)))
