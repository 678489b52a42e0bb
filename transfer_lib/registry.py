"""Methods by id.

A built-in method is the `METHOD` of attacks/<family>/<id>.py. Only the files that are asked for
are imported, so editing one method reruns only the pipeline stages that use it.
"""

from functools import cache, reduce
from importlib import import_module
from operator import add
from pathlib import Path

from transfer_lib.core.catalogue import method_files
from transfer_lib.core.errors import require, unknown
from transfer_lib.core.own_code import run_file
from transfer_lib.engine.recipe import Joinable, Method, Recipe, as_recipe

_registered: dict[str, Method] = {}
_ids_by_file: dict[Path, list[str]] = {}


@cache
def built_in_modules() -> dict[str, str]:
    files = method_files().values()
    return {file.stem: f"transfer_lib.attacks.{file.parent.name}.{file.stem}" for file in files}


def method(name: str) -> Method:
    """The record of one method. Join it to other methods, or to parts, with +."""
    modules = built_in_modules()
    if name in modules:
        found: Method = import_module(modules[name]).METHOD
        return found
    if name not in _registered:
        raise unknown("method", name, sorted([*modules, *_registered]))
    return _registered[name]


def methods() -> list[Method]:
    """Every method, in the survey's order, and then the registered ones."""
    built_in = sorted(map(method, built_in_modules()), key=lambda each: (each.section, each.id))
    return [*built_in, *_registered.values()]


def register(new: Method) -> Method:
    """Make a method of your own available by its id."""
    require(isinstance(new, Method), f"Register a tl.Method, not {new!r:.60}.")
    require(
        new.id not in built_in_modules() and _registered.get(new.id, new) == new,
        f"There is a method called {new.id!r} already. Choose another id, or pass the method "
        "itself to tl.attack.",
    )
    as_recipe(new)  # refuses parts that conflict
    _registered[new.id] = new
    return new


def load_methods(file: str | Path) -> list[Method]:
    """Run a Python file of your own, and register each `Method` that it defines."""
    path = Path(file).expanduser().absolute()
    for name in _ids_by_file.pop(path, ()):
        _registered.pop(name, None)
    before = set(_registered)
    try:
        for value in vars(run_file(path)).values():
            borrowed = isinstance(value, Method) and value.id in built_in_modules()
            if isinstance(value, Method) and not (borrowed and value == method(value.id)):
                register(value)
    finally:
        _ids_by_file[path] = [name for name in _registered if name not in before]
    require(_ids_by_file[path], f"{file} defines no method. Add METHOD = tl.Method(id, parts).")
    return [_registered[name] for name in _ids_by_file[path]]


def method_ids(joined: str) -> list[str]:
    return [name.strip().lower() for name in joined.split("+")]


def modules_of(joined: str) -> list[str]:
    return [built_in_modules()[name] for name in method_ids(joined)]


def recipe_for(source: str | Joinable) -> Recipe:
    if not isinstance(source, str):
        return as_recipe(source)
    names = method_ids(source)
    require(not source.endswith(".py"), f"{source} is a file. Load it as a plugin, and name an id.")
    require(len(set(names)) == len(names), f"{source!r} names a method twice. Name each once.")
    recipe: Recipe = reduce(add, (as_recipe(method(name)) for name in names))
    return recipe
