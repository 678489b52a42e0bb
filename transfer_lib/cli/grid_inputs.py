"""A benchmark's options, from a file and from flags, as the arguments of the Python call."""

from collections.abc import Callable, Sequence
from contextlib import chdir
from pathlib import Path
from typing import Any

from transfer_lib.benchmarking.grid import default_name, once
from transfer_lib.cli.inputs import Models, described, load_plugins, read_images, with_resources
from transfer_lib.core.pixels import Size
from transfer_lib.registry import recipe_for

# Options, and the folder that their paths start from.
Layer = tuple[Path, dict[str, Any]]


def loaded_grid(layers: Sequence[Layer]) -> dict[str, Any]:
    given = {key: value for _, options in layers for key, value in options.items()}
    home = {key: folder.absolute() for folder, options in layers for key in options}

    def take(key: str, load: Callable[[Any], Any]) -> Any:
        if key not in given:
            return None
        with chdir(home[key]):
            return load(given.pop(key))

    def path(name: Any) -> Path:
        return Path(str(name)).expanduser().absolute()

    take("plugins", lambda files: load_plugins(map(path, files)))
    how = (given.pop("size", None), take("labels", path), take("classes", path))
    data = take("data", lambda name: read_images(name, *how, given.pop("count", None)))
    models, (height, width) = Models(), data.load([0]).shape[2:]
    loaded = {
        "data": data,
        "out": take("out", path),
        "methods": take("methods", lambda entries: _methods(entries, (height, width), models)),
        "surrogates": take("surrogates", lambda entries: list(map(models.ensemble, entries))),
        "victims": take("victims", lambda entries: list(map(models.one, entries))),
    }
    return given | loaded


def _methods(entries: list[Any], size: Size, models: Models) -> dict[str, Any]:
    names, methods = [], []
    for method, settings in (described(each, "method") for each in entries):
        recipe = recipe_for(method)
        names.append(str(settings.pop("name", default_name(recipe, settings))))
        if isinstance(settings.get("trained"), str):
            settings["trained"] = Path(settings["trained"]).expanduser().absolute()
        methods.append((recipe, with_resources(settings, size, models)))
    once("methods", names)
    return dict(zip(names, methods, strict=True))
