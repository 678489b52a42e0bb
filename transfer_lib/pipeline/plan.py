"""Stage: write down everything that each later stage's result depends on.

DVC sees neither weights, packages and hardware nor which method an attack uses. This stage always
runs and puts those in one small file per stage. Only a stage whose file changed is rerun.
"""

import hashlib
from pathlib import Path
from typing import Any

import torch

from transfer_lib.core import runtime
from transfer_lib.core.errors import require, unknown
from transfer_lib.core.files import clear, whole, write_json
from transfer_lib.core.pixels import as_size
from transfer_lib.core.provenance import versions
from transfer_lib.engine.constraints import constraint_for
from transfer_lib.engine.request import Request
from transfer_lib.models.loading import load_model
from transfer_lib.pipeline.layout import Layout, run_stage
from transfer_lib.pipeline.parameters import OPTIONS, read_parameters
from transfer_lib.pipeline.sources import method_sources
from transfer_lib.registry import built_in_modules, method, method_ids, recipe_for


def plan(profile: str) -> None:
    """Check params.yaml, and resolve it for one profile."""
    layout = Layout(profile)
    chosen, variants = read_parameters(layout.root / "params.yaml", profile)
    attacks = {name: _attack(variant, chosen) for name, variant in variants.items()}
    models = {
        role: {"source": source, "identity": load_model(source).identity()}
        for role, source in chosen["models"].items()
    }
    device = runtime.choose_device()
    machine = {"device": runtime.describe_device(device), "versions": versions()}
    control = {
        key: chosen["attack"].get(key, getattr(Request, key)) for key in ("norm", "eps", "seed")
    }

    with whole(clear(layout.artifacts / "plan")) as draft:
        (draft / "attacks").mkdir(parents=True)
        write_json(draft / "data.json", _data(chosen["data"], layout.root))
        write_json(draft / "victims.json", {"victims": list(models.values())} | machine)
        write_json(draft / "control.json", control)
        for name, attack in attacks.items():
            options = attack["options"]
            options["precision"] = runtime.choose_precision(
                options.get("precision", "auto"), device
            )
            attack["surrogates"] = [models[role] for role in attack["surrogates"]]
            write_json(draft / "attacks" / f"{name}.json", attack | machine)


def _data(data: dict[str, Any], root: Path) -> dict[str, Any]:
    files = hashlib.sha256()
    if data["source"] not in ("quick", "nips17"):
        folder = root / Path(data["source"]).expanduser()
        require(folder.is_dir(), f"data.source is quick, nips17 or a folder, not {data['source']}.")
        for path in sorted(folder.rglob("*")):
            if path.is_file():
                files.update(path.relative_to(folder).as_posix().encode() + path.read_bytes())
    return data | {"files": files.hexdigest(), "pillow": versions()["pillow"]}


def _attack(variant: dict[str, Any], profile: dict[str, Any]) -> dict[str, Any]:
    joined, targeted = variant["method"], bool(variant.get("targeted"))
    options = profile["attack"] | (profile["targeted"] if targeted else {})
    if profile.get("as_published") and len(method_ids(joined)) == 1:
        record = method(joined)
        joined, options = record.paper_recipe, options | dict(record.paper_settings)
    own = variant.get("options", {})
    if "steps" in own:
        options.pop("budget", None)
    options |= own
    count = options.pop("count", None)
    settings = {key: options.pop(key) for key in list(options) if key not in OPTIONS}

    roles = variant.get("surrogates", list(profile["models"])[:1])
    for role in roles:
        if role not in profile["models"]:
            raise unknown("surrogate", role, profile["models"])
    # A mistake should show now, not after the stages before it have run for hours.
    request = Request(**options, settings=settings)
    request.fitted(recipe_for(joined), len(roles))
    constraint_for(request.norm, request.eps, torch.empty(1, 3, *as_size(profile["data"]["size"])))
    return {
        "method": joined,
        "surrogates": roles,
        "targeted": targeted,
        "count": count,
        "options": options,
        "settings": settings,
        "sources": method_sources(built_in_modules()[name] for name in method_ids(joined)),
    }


if __name__ == "__main__":
    run_stage(plan)
