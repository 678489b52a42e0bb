"""params.yaml, checked."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from transfer_lib.core.errors import check_keys, require, unknown
from transfer_lib.core.yaml_files import read_yaml
from transfer_lib.registry import methods

# Options of `attack` that a profile or a variant may set. Any other key is a method's setting.
OPTIONS = ("eps", "norm", "budget", "steps", "step_size", "seed", "precision", "batch_size")

_LISTS = ("attacks", "trained_attacks", "generators", "curves", "experiments", "studies")
_VARIANT = ("surrogates", "targeted", "options")
_GENERATOR = ("targets", "training", "trained_on", "victim")
_EXPERIMENTS, _STUDIES = (
    sorted(path.stem for path in Path(__file__).parents[1].glob(f"{folder}/[a-z]*.py"))
    for folder in ("experiments", "studies")
)
_NAME = re.compile(r"[a-z0-9][a-z0-9_+-]*")


@dataclass(frozen=True)
class Parameters:
    profile: dict[str, Any]
    variants: dict[str, dict[str, Any]]  # of every attack, by name
    trained: list[str]  # the generators too
    generators: list[str]
    curves: list[str]
    experiments: list[str]
    studies: list[str]


def read_parameters(path: Path, profile: str) -> Parameters:
    content = read_yaml(path)
    check_keys(content, path.name, ("enabled", *_LISTS, "variants", "profiles"))
    for key in _LISTS:
        require(isinstance(content[key], list), f"{key} must be a list; for none, write [].")
    attacks, trained, generators, curves, experiments, studies = (content[key] for key in _LISTS)
    trained = [*trained, *generators]
    if profile not in content["profiles"]:
        raise unknown("profile", profile, content["profiles"])

    chosen, where = content["profiles"][profile], f"profiles.{profile}"
    optional = ("as_published", "training", "curve_budgets", "experiments", "studies", "sets")
    check_keys(chosen, where, ("data", "models", "attack", "targeted"), optional)
    check_keys(chosen["data"], f"{where}.data", ("source", "count", "size"))
    check_keys(chosen["attack"], f"{where}.attack", (), OPTIONS)
    check_keys(chosen["targeted"], f"{where}.targeted", (), ("count", *OPTIONS))
    require(isinstance(chosen["models"], dict), f"{where}.models must map roles to model names.")
    for part in ("data", "targeted"):
        count = chosen[part].get("count", 1)
        require(type(count) is int and count > 0, f"{where}.{part}.count must be 1 or more.")
    check_keys(chosen.get("experiments", {}), f"{where}.experiments", (), _EXPERIMENTS)
    check_keys(chosen.get("studies", {}), f"{where}.studies", (), _STUDIES)
    budgets = chosen.get("curve_budgets", [])
    require(
        isinstance(budgets, list) and all(type(each) is int and each > 0 for each in budgets),
        f"{where}.curve_budgets must be a list of whole numbers of passes.",
    )
    if "training" in chosen:
        _check_training(chosen["training"], f"{where}.training", content["variants"] or {})
    for what, names, known in (
        ("experiment", experiments, _EXPERIMENTS),
        ("study", studies, _STUDIES),
        ("curve", curves, attacks),
    ):
        for name in names:
            if name not in known:
                raise unknown(what, name, known)

    variants: dict[str, dict[str, Any]] = {}
    for name in [*attacks, *trained]:
        require(name not in variants, f"The attack {name} is listed twice.")
        require(
            _NAME.fullmatch(str(name)),
            f"The attack name {name!r} may hold only lower-case letters, digits, +, - and _.",
        )
        variant = (content["variants"] or {}).get(name, {"method": name})
        known_keys = _VARIANT + _GENERATOR * (name in generators)
        check_keys(variant, f"variants.{name}", ["method"], known_keys)
        aims = variant.get("targets", 1)
        require(type(aims) is int and aims > 0, f"variants.{name}.targets is a count, 1 or more.")
        variants[name] = variant
    return Parameters(chosen, variants, trained, generators, curves, experiments, studies)


def _check_training(training: dict[str, Any], where: str, variants: Collection[str]) -> None:
    check_keys(training, where, ["data"], ["settings", "targets"])
    aims = training.get("targets", 1)
    require(type(aims) is int and aims > 0, f"{where}.targets is a count, 1 or more.")
    check_keys(training["data"], f"{where}.data", ["source"], ("skip", "count"))
    for key, least in (("skip", 0), ("count", 1)):
        value = training["data"].get(key, least)
        require(type(value) is int and value >= least, f"{where}.data.{key} is {least} or more.")
    trainable = [each.id for each in methods() if each.training]
    check_keys(training.get("settings", {}), f"{where}.settings", (), [*trainable, *variants])
    for name, settings in training.get("settings", {}).items():
        require(isinstance(settings, dict), f"{where}.settings.{name} must map settings to values.")
