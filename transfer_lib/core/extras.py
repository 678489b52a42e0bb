"""Libraries that only some users need."""

from importlib import import_module
from typing import Any

from transfer_lib.core.errors import InputError

# By the name that is imported: the package, and the extra that brings it.
_PACKAGES = {
    "av": ("av", "vision"),
    "jiwer": ("jiwer", "language"),
    "pycocotools": ("pycocotools", "vision"),
    "sklearn": ("scikit-learn", "vision' or 'language"),
    "soundfile": ("soundfile", "language"),
    "transformers": ("transformers", "huggingface"),
    "trimesh": ("trimesh", "vision"),
}


def import_extra(module: str) -> Any:
    package, extra = _PACKAGES[module.partition(".")[0]]
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(f"This needs the '{extra}' extra: pip install {package}") from error
