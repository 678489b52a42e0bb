"""YAML files that people type."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from transfer_lib.core.errors import InputError


def read_yaml(path: Path) -> Any:
    try:
        # The parser that DVC uses, so that both read the same values.
        return YAML(typ="safe").load(path)
    except YAMLError as error:
        raise InputError(f"Cannot read {path.name}: {error}") from error
