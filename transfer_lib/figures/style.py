"""One look for every figure, and one colour for each family of methods."""

import io
import re
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import matplotlib.style
import seaborn
from matplotlib.figure import Figure

from transfer_lib.core.provenance import Record
from transfer_lib.figures.picture import Picture

# Okabe and Ito's colours, which stay apart for colour-blind readers.
FAMILIES = {
    "noise control": "#B0B0B0",
    "baseline": "#555555",
    "input (3.1)": "#0072B2",
    "optimiser (3.2)": "#E69F00",
    "loss (3.3)": "#CC79A7",
    "model component (3.4)": "#009E73",
    "generator (4.1)": "#56B4E9",
    "conditional generator (4.2)": "#B8A800",
    "across tasks (5.3)": "#7B3294",
    "open problem (6)": "#999933",
    "past the survey": "#8C510A",
    "our recipe": "#E8384F",
    "composition": "#D55E00",
}
_SECTIONS = ("2.3", "3", "3.1", "3.2", "3.3", "3.4", "4.1", "4.2", "5.3", "6", "later", "ours")
_FAMILY_OF_SECTION = dict(zip(_SECTIONS, FAMILIES, strict=False))

# For lines that are not families. The first, a grey, is for a baseline.
SERIES = ("#555555", "#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")

_THEME = seaborn.axes_style("ticks") | {
    "font.sans-serif": ["DejaVu Sans"],  # ships with matplotlib, so it is the same everywhere
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 11,
    "figure.constrained_layout.use": True,
    "legend.frameon": False,
    "text.parse_math": False,  # a $ in a user's name stays a $
}


def family(record: Record) -> str:
    sections = record.get("sections", [])
    return _FAMILY_OF_SECTION.get(sections[0] if len(sections) == 1 else "", "composition")


def section_colour(section: str) -> str:
    return FAMILIES[_FAMILY_OF_SECTION[section]]


def short_name(model: str) -> str:
    """A model's name without its weight tag, patch size and input size."""
    return model.rpartition("/")[2].partition(".")[0].partition("_patch")[0].partition("-patch")[0]


def short_names(models: Sequence[str]) -> list[str]:
    """Public models' names are cut, as long as they stay apart. A user's own are left whole."""
    public = re.compile(r"[\w-]+\.\w*in\d+k\w*")
    short = [short_name(each) if public.fullmatch(each) else each for each in models]
    return short if len(set(short)) == len(short) else list(models)


def drawn[**P](draw: Callable[P, Figure], photos: bool = False) -> Callable[P, Picture]:
    """Draw in our theme, whatever the caller's settings, and give bytes that repeat."""
    encoding: dict[str, Any] = {"format": "png", "metadata": {"Software": None}}
    if photos:
        encoding = {"format": "jpeg", "pil_kwargs": {"quality": 88, "subsampling": 0}}

    @wraps(draw)
    def to_picture(*args: P.args, **kwargs: P.kwargs) -> Picture:
        file = io.BytesIO()
        with matplotlib.style.context(["default", _THEME]):
            draw(*args, **kwargs).savefig(file, dpi=110, **encoding)
        return Picture(draw.__name__, file.getvalue())

    return to_picture
