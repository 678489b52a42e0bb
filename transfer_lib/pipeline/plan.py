"""Stage: write down everything that each later stage's result depends on.

DVC sees neither weights, packages and hardware nor which method an attack uses. This stage always
runs and puts those in one small file per stage. Only a stage whose file changed is rerun.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from transfer_lib.core import runtime
from transfer_lib.core.errors import require, unknown
from transfer_lib.core.files import clear, whole, write_json
from transfer_lib.core.pixels import as_size
from transfer_lib.core.provenance import versions
from transfer_lib.engine.constraints import Constraint, constraint_for
from transfer_lib.engine.recipe import as_recipe
from transfer_lib.engine.request import Request
from transfer_lib.engine.settings import plain
from transfer_lib.generators.generated import Generated
from transfer_lib.models.loading import load_model
from transfer_lib.pipeline.layout import Layout, run_stage
from transfer_lib.pipeline.parameters import OPTIONS, Parameters, read_parameters
from transfer_lib.pipeline.planned import Plan
from transfer_lib.pipeline.sets import SETS, sets_folder
from transfer_lib.pipeline.sources import names_in, source_hashes
from transfer_lib.registry import built_in_modules, method, method_ids, modules_of, recipe_for
from transfer_lib.trainer import configured_training

_STAGES = ("baseline", "attack", "score", "train", "generate", "curve", "experiment", "study")
_LIBRARIES = ("transformers", "scikit-learn", "pycocotools", "jiwer", "onnxruntime", "gensim")


def plan(profile: str) -> None:
    """Check params.yaml, and resolve it for one profile."""
    layout = Layout(profile)
    # A mistake should show now, not after the stages before it have run for hours.
    files = dict(_Planner(read_parameters(layout.root / "params.yaml", profile), layout.root))
    with whole(clear(layout.artifacts / "plan")) as draft:
        for name, content in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            write_json(draft / f"{name}.json", content)


@dataclass(frozen=True)
class _Planner:
    parameters: Parameters
    root: Path

    def __iter__(self) -> Iterator[tuple[str, Plan]]:
        given, profile = self.parameters, self.parameters.profile
        device = runtime.describe_device(runtime.choose_device())
        machine = {"device": device, "versions": versions()}
        yield "data", self._data(profile["data"], "data", "quick")
        yield "control", {key: self._option(key) for key in ("norm", "eps", "seed")}
        for stage in _STAGES:
            yield f"code/{stage}", {"sources": source_hashes([f"transfer_lib.pipeline.{stage}"])}
        for name, variant in given.variants.items():
            attack = self._attack(name, variant)
            yield f"attacks/{name}", attack | machine
            if attack["trained"]:
                yield f"training/{name}", self._training(name, attack) | machine
            if name in given.curves:
                budgets = profile.get("curve_budgets")
                require(budgets, "curves needs curve_budgets in the profile, such as [5, 50].")
                yield f"curves/{name}", attack | {"budgets": budgets} | machine
        for name in given.experiments:
            yield f"experiments/{name}", self._experiment(name) | machine
        for name in given.studies:
            yield f"studies/{name}", self._study(name) | machine
        yield "victims", {"victims": list(self._models.values())} | machine

    @cached_property
    def _models(self) -> dict[str, Plan]:
        return {
            role: {"source": source, "identity": load_model(source).identity()}
            for role, source in self.parameters.profile["models"].items()
        }

    @cached_property
    def _training_data(self) -> Plan:
        profile = self.parameters.profile
        require("training" in profile, "Attacks that train need the key training in the profile.")
        data = profile["training"]["data"] | {"size": profile["data"]["size"]}
        return self._data(data, "training.data", "samples", "textures")

    def _model(self, kind: str, role: str) -> Plan:
        if role not in self._models:
            raise unknown(kind, role, self._models)
        return self._models[role]

    def _option(self, key: str) -> Any:
        return self.parameters.profile["attack"].get(key, getattr(Request, key))

    def _ball(self, norm: str, eps: float | str | None) -> Constraint:
        return constraint_for(norm, eps, self._sample)

    @property
    def _sample(self) -> torch.Tensor:
        return torch.empty(1, 3, *as_size(self.parameters.profile["data"]["size"]))

    def _data(self, data: Plan, where: str, *shipped: str) -> Plan:
        files = _hash_of([])
        if data["source"] not in (*shipped, "nips17"):
            folder = self.root / Path(data["source"]).expanduser()
            kinds = f"{', '.join(shipped)}, nips17 or a folder"
            require(folder.is_dir(), f"{where}.source is {kinds}, not {data['source']}.")
            files = _hash_of([folder])
        return data | {"files": files, "pillow": versions()["pillow"]}

    def _attack(self, name: str, variant: Plan) -> Plan:
        profile, trained = self.parameters.profile, name in self.parameters.trained
        joined, targeted = variant["method"], bool(variant.get("targeted"))
        generator = name in self.parameters.generators
        options = profile["attack"] | (profile["targeted"] if targeted and not generator else {})
        if generator and len(method_ids(joined)) == 1:
            options = {key: options[key] for key in options if key not in ("steps", "step_size")}
        if profile.get("as_published") and len(method_ids(joined)) == 1:
            record = method(joined)
            joined, options = record.paper_recipe, options | dict(record.paper_settings)
        own = variant.get("options", {})
        if "steps" in own:
            options.pop("budget", None)
        options |= own
        options["precision"] = _precision(options.get("precision", "auto"))
        count = options.pop("count", None)
        settings = {key: options.pop(key) for key in list(options) if key not in OPTIONS}

        roles = variant.get("surrogates", list(profile["models"])[:1])
        surrogates = [self._model("surrogate", role) for role in roles]
        request = Request(**options, settings=settings)
        recipe = request.fitted(recipe_for(joined), len(roles)).recipe
        self._ball(request.norm, request.eps)
        require(
            generator == bool(recipe.every(Generated)),
            f"List {name} under generators if, and only if, it is one.",
        )
        require(
            "victim" not in variant or "victim" in recipe.settings,
            f"{name} queries no victim. Remove that key from its variant.",
        )
        require(
            trained or not {"trained", "guides"} & recipe.settings.keys(),
            f"{name} needs training photos. List it under trained_attacks.",
        )
        wrong_goal = "untargeted" if targeted else "targeted"
        require(
            all(part.goal != wrong_goal for part in recipe.parts),
            f"{name} is {wrong_goal}. Its variant needs targeted: {str(not targeted).lower()}.",
        )
        return {
            "method": joined,
            "surrogates": surrogates,
            **({"victim": self._model("victim", variant["victim"])} if "victim" in variant else {}),
            "targeted": targeted,
            "trained": trained,
            "count": count,
            "options": options,
            "settings": settings,
            "sources": source_hashes(modules_of(joined)),
        }

    def _training(self, entry: str, attack: Plan) -> Plan:
        profile, variant = self.parameters.profile, self.parameters.variants[entry]
        data, given = self._training_data, profile["training"].get("settings", {})
        if "trained_on" in variant:
            other = {"source": variant["trained_on"], "count": data.get("count", 1024)}
            where = f"variants.{entry}.trained_on"
            data = self._data(other | {"size": data["size"]}, where, "samples", "textures")
        name = next((each for each in method_ids(attack["method"]) if method(each).training), None)
        settings = given.get(name, {}) | variant.get("training", {}) | given.get(entry, {})
        require(
            "targets" not in settings,
            f"The pipeline chooses {entry}'s targets. Give their number in its variant.",
        )
        generator = entry in self.parameters.generators
        if generator and not profile.get("as_published"):
            ball = self._ball(self._option("norm"), self._option("eps"))
            settings = {"eps": ball.per_pixel(ball.eps, self._sample)} | settings
        known = configured_training(method(name), settings).settings if name else {}
        return {
            "method": name,
            "surrogates": attack["surrogates"][: None if generator else 1],
            "data": data,
            "targeted": attack["targeted"],
            "count": attack["count"],
            "targets": variant.get(
                "targets", profile["training"].get("targets", 4) if generator else 4
            ),
            "generator": generator,
            "aim_with": next((key for key in ("classes", "targets") if key in known), None),
            "takes_guides": "guides" in recipe_for(attack["method"]).settings,
            "options": {"seed": self._option("seed"), "precision": attack["options"]["precision"]},
            "settings": settings,
            "sources": source_hashes(modules_of(name) if name else []),
        }

    def _experiment(self, name: str) -> Plan:
        module = f"transfer_lib.experiments.{name}"
        changes = self.parameters.profile.get("experiments", {}).get(name, {})
        settings = as_recipe(import_module(module).EXPERIMENT).configure(changes).settings
        on_photos, ball = (
            "photos" in settings,
            self._ball(self._option("norm"), self._option("eps")),
        )
        require(
            not on_photos or (ball.norm == "linf" and len(self._models) > 1),
            f"The experiment {name} needs norm: linf, and two models or more.",
        )
        return {
            "settings": plain(settings),
            "models": list(self._models.values()) if on_photos else [],
            "options": {
                "eps": ball.eps if on_photos else None,
                "seed": self._option("seed"),
                "precision": _precision(self._option("precision")) if on_photos else "float32",
            },
            "sources": source_hashes([module]),
        }

    def _study(self, name: str) -> Plan:
        module, profile = f"transfer_lib.studies.{name}", self.parameters.profile
        changes = profile.get("studies", {}).get(name, {})
        named = [built_in_modules()[each] for each in names_in(module) & built_in_modules().keys()]
        return {
            "settings": plain(as_recipe(import_module(module).STUDY).configure(changes).settings),
            "options": {
                "seed": self._option("seed"),
                "precision": _precision(self._option("precision")),
            },
            "training": self._training_data,
            "sets": profile.get("sets"),
            "files": self._sets_hash,
            "shown": profile["data"]["source"] == "quick",
            "libraries": {each: version(each) for each in _LIBRARIES},
            "sources": source_hashes([module, *named]),
        }

    @cached_property
    def _sets_hash(self) -> str:
        folder = sets_folder(self.parameters.profile.get("sets"), self.root)
        return _hash_of([folder / each for each in SETS] if folder else [])


def _hash_of(folders: list[Path]) -> str:
    digest = hashlib.sha256()
    for folder in folders:
        for path in sorted(folder.rglob("*")):
            if path.is_file():
                digest.update(path.relative_to(folder).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()


def _precision(wanted: str) -> str:
    return runtime.choose_precision(wanted, runtime.choose_device())


if __name__ == "__main__":
    run_stage(plan)
