"""What the commands share: common options, and reading what people type."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from transfer_lib.core.errors import require

MODEL = "A timm name, Hugging Face id or folder, .pt2 or .onnx file, or module:factory."
WITH_SETTINGS = "Settings may follow, as in 'resnet18 weights=best.pt size=384'."

Data = Annotated[str, Option(help="A folder of images, or the word quick or nips17.")]
Out = Annotated[Path, Option(help="The run folder. The same command resumes there.")]
Labels = Annotated[Path | None, Option(help="A CSV or .xlsx table with filename and label.")]
Classes = Annotated[
    Path | None, Option(help="A file of class names, one a line, in the model's order.")
]
Size = Annotated[int | None, Option(min=1, help="The side at which images are read.")]
Count = Annotated[
    int | None, Option(min=1, help="Take only the first images; of class folders, a spread.")
]
Plugins = Annotated[list[Path] | None, Option(help="A Python file with methods of your own.")]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="A setting. Repeat it.")
]
Precision = Annotated[str, Option(help="auto, bfloat16 or float32.")]
Device = Annotated[str | None, Option(help="cpu or cuda. By default a GPU, if any.")]
CheckLabels = Annotated[bool, Option(help="Refuse labels that look wrong.")]
RayAddress = Annotated[str | None, Option(help="HOST:PORT of a Ray cluster to do the work.")]

_WORDS = {"true": True, "false": False, "none": None, "null": None}
_TEXT = ("name", "weights", "trained", "guides", "victim")


def read_settings(pairs: Iterable[str]) -> dict[str, Any]:
    """From values such as epochs=3, eps=16/255, decay=true or targets=3,5."""
    settings = {}
    for pair in pairs:
        name, equals, text = (each.strip() for each in pair.partition("="))
        require(
            name and equals and text, f"A setting is NAME=VALUE, such as epochs=3, not {pair!r}."
        )
        require(name not in settings, f"The setting {name} is given twice. Keep one.")
        is_text = name in _TEXT and not (name == "weights" and re.fullmatch(r"[\d.,/\[\] ]+", text))
        settings[name] = text if is_text else _value(text)
    return settings


def with_settings(text: str) -> tuple[str, dict[str, Any]]:
    """From 'mi decay=0.5 name=slow momentum'."""
    name, *pairs = re.split(r"\s+(?=\w+=)", text.strip())
    return name, read_settings(pairs)


def split_commas(values: Iterable[str] | None) -> list[str]:
    return [each.strip() for value in values or () for each in value.split(",")]


def number(text: str, option: str) -> Any:
    value = _value(text)
    require(type(value) in (int, float), f"{option} takes numbers, not {text!r}.")
    return value


def _value(text: str) -> Any:
    if "," in text or text.startswith(("[", "(")):
        return [_value(each.strip()) for each in text.strip("[]()").split(",") if each.strip()]
    with suppress(ValueError):
        return json.loads(text)
    with suppress(ValueError, ZeroDivisionError):
        return float(Fraction(text))
    return _WORDS.get(text.lower(), text)
