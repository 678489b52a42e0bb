"""params.yaml, checked."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from transfer_lib.core.errors import InputError, require, unknown

# Options of `attack` that a profile or a variant may set. Any other key is a method's setting.
OPTIONS = ("eps", "norm", "budget", "steps", "step_size", "seed", "precision", "batch_size")

_NAME = re.compile(r"[a-z0-9][a-z0-9_+-]*")


def read_parameters(path: Path, profile: str) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """The profile, and each attack's variant by name."""
    try:
        # The parser that DVC uses, so that both read the same values.
        content = YAML(typ="safe").load(path)
    except YAMLError as error:
        raise InputError(f"Cannot read {path.name}: {error}") from error
    _check_keys(content, path.name, ("enabled", "attacks", "variants", "profiles"))
    if profile not in content["profiles"]:
        raise unknown("profile", profile, content["profiles"])

    chosen, where = content["profiles"][profile], f"profiles.{profile}"
    _check_keys(chosen, where, ("data", "models", "attack", "targeted"), ["as_published"])
    _check_keys(chosen["data"], f"{where}.data", ("source", "count", "size"))
    _check_keys(chosen["attack"], f"{where}.attack", (), OPTIONS)
    _check_keys(chosen["targeted"], f"{where}.targeted", (), ("count", *OPTIONS))
    require(isinstance(chosen["models"], dict), f"{where}.models must map roles to model names.")
    for part in ("data", "targeted"):
        count = chosen[part].get("count", 1)
        require(type(count) is int and count > 0, f"{where}.{part}.count must be 1 or more.")

    variants = {}
    for name in content["attacks"]:
        require(
            _NAME.fullmatch(str(name)),
            f"The attack name {name!r} may hold only lower-case letters, digits, +, - and _.",
        )
        variant = (content["variants"] or {}).get(name, {"method": name})
        _check_keys(variant, f"variants.{name}", ["method"], ("surrogates", "targeted", "options"))
        variants[name] = variant
    return chosen, variants


def _check_keys(
    mapping: object, where: str, needed: Collection[str], optional: Collection[str] = ()
) -> None:
    if not isinstance(mapping, dict):
        raise InputError(f"{where} must be a mapping of {', '.join([*needed, *optional])}.")
    for key in mapping:
        if key not in needed and key not in optional:
            raise unknown(f"key in {where}:", key, [*needed, *optional])
    for key in needed:
        require(key in mapping, f"{where} lacks the key {key}. Add it.")
