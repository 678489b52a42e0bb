"""What made a set of adversarial images, kept beside the plain tensor that holds them."""

from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache
from importlib.metadata import version
from typing import Any

from torch import Tensor, nn
from torch.utils.weak import WeakIdKeyDictionary

from transfer_lib.core.errors import InputError

VERSION = "0.3.0"
FORMAT_VERSION = 1

Record = dict[str, Any]


@dataclass(frozen=True)
class Provenance:
    record: Record
    surrogates: tuple[nn.Module, ...] = ()
    # The ids, labels, targets and classes of the images that were attacked.
    columns: dict[str, Any] = field(default_factory=dict)


_known = WeakIdKeyDictionary()
_by_content: OrderedDict[bytes, tuple[Provenance, int]] = OrderedDict()
_MOST_IMAGES = 100_000


def remember(images: Tensor, provenance: Provenance) -> None:
    _known[images] = provenance


def remember_content(digests: Iterable[bytes], provenance: Provenance) -> None:
    """Let `origin_of` find these images again after they were copied, sliced or joined."""
    light = replace(provenance, surrogates=())
    for row, digest in enumerate(digests):
        _by_content[digest] = (light, row)
        _by_content.move_to_end(digest)
    while len(_by_content) > _MOST_IMAGES:
        _by_content.popitem(last=False)


def origin_of(digest: bytes) -> tuple[Provenance, int] | None:
    """The attack that made an image in this process, and the image's row in its result."""
    return _by_content.get(digest)


def provenance_of(images: object) -> Provenance | None:
    found: Provenance | None
    if isinstance(images, Tensor):
        found = _known.get(images)
    else:
        found = getattr(images, "provenance", None)
    return found


def record_of(images: object) -> Record:
    """The resolved settings, counted cost, hashes and versions behind adversarial images."""
    provenance = provenance_of(images)
    if provenance is None:
        raise InputError(
            "These images have no record. It belongs to the very tensor that tl.attack returned, "
            "or to a folder that tl.save_images wrote from it; a slice or copy has none."
        )
    return provenance.record


_version = cache(version)  # reading it parses the package's whole README


def versions() -> dict[str, str]:
    others = {name: _version(name) for name in ("torch", "timm", "numpy", "pillow")}
    return {"transfer-lib": VERSION} | others


def check_format(content: Record, source: object) -> Record:
    if content.get("format") != FORMAT_VERSION:
        raise InputError(
            f"{source} has format version {content.get('format')}, and this release reads "
            f"version {FORMAT_VERSION}. Upgrade transfer-lib."
        )
    return content


def joined(records: list[tuple[slice, Record]]) -> Record:
    """One record from those of an attack's runs on consecutive rows. Its hashes are the first's."""
    total = sum(Fraction(each["passes"]) * (rows.stop - rows.start) for rows, each in records)
    whole = records[0][1] | {
        "passes": float(total / records[-1][0].stop),
        "over_budget": any(each["over_budget"] for _, each in records),
        "stalled": [rows.start + row for rows, each in records for row in each["stalled"]],
    }
    for key in ("target", "queries"):
        if whole.get(key):
            whole[key] = [value for _, each in records for value in each[key]]
    for key in ("device", "precision"):  # a cluster's nodes may differ
        used = {name for _, each in records for name in each[key].split(" + ")}
        whole[key] = " + ".join(sorted(used))
    return whole
