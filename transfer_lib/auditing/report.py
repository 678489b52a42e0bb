"""An audit as one HTML file that needs no other."""

import base64
import io
from collections.abc import Iterator, Sequence
from typing import Any

import jinja2
import pandas as pd
from PIL import Image
from torch import Tensor

from transfer_lib.auditing.attackers import TITLES
from transfer_lib.core.pixels import in_levels, to_levels
from transfer_lib.core.provenance import Record
from transfer_lib.data.imageset import ImageSet
from transfer_lib.evaluation.defences import NONE
from transfer_lib.figures.exposure import exposure
from transfer_lib.runs.folder import RunFolder

_COLOURS = ("#999999", "#0072B2", "#E69F00", "#B2182B")
_EXAMPLES = 6


def html_report(
    report: Record, outcomes: pd.DataFrame, photos: ImageSet, names: Sequence[str], run: RunFolder
) -> str:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("transfer_lib.auditing", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"levels": in_levels, "percent": lambda share: f"{share:.0%}"}
    rates = pd.DataFrame(report["rates"])
    looks = {name: (TITLES[name], c) for name, c in zip(TITLES, _COLOURS, strict=True)}
    plain, behind = (
        _embedded(exposure(rates[(rates["defence"] == NONE) == undefended], looks).content)
        for undefended in (True, False)
    )
    examples = list(_worst(report["headline"]["attacker"], outcomes, photos, names, run))
    return pages.get_template("report.html").render(
        **report, titles=TITLES, undefended=NONE, plain=plain, behind=behind, examples=examples
    )


def _worst(
    attacker: str, outcomes: pd.DataFrame, photos: ImageSet, names: Sequence[str], run: RunFolder
) -> Iterator[dict[str, Any]]:
    """The photos that fell at the smallest eps, and of those the surest mistakes."""
    own = (outcomes["attacker"] == attacker) & (outcomes["defence"] == NONE)
    fallen = outcomes[own & outcomes["eps"].notna()]
    worst = fallen.sort_values(["eps", "confidence"], ascending=[True, False]).head(_EXAMPLES)
    for each in worst.to_dict("records"):
        clean = photos.load([each["image"]])[0]
        attacked = run.adversarial(each["folder"]).load([each["row"]])[0]
        change = (0.5 + (attacked - clean) / (2 * each["eps"])).clamp(0, 1)
        yield {str(key): value for key, value in each.items()} | {
            "truth": names[each["label"]],
            "answer": names[each["prediction"]],
            "pictures": [_embedded(_png(image)) for image in (clean, change, attacked)],
            "magnified": round(1 / (2 * each["eps"])),
        }


def _png(image: Tensor) -> bytes:
    Image.fromarray(to_levels(image).permute(1, 2, 0).numpy()).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _embedded(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()
