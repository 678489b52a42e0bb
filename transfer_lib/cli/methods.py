"""`transfer-lib list`, `describe` and `check`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

from transfer_lib.cli import options
from transfer_lib.cli.messages import say, show
from transfer_lib.core.catalogue import method_files, stated_facts

_COLUMNS = {"id": "", "section": "", "name": "", "needs": "", "fidelity": "faithful"}
_BROKEN = 3


def list_methods(plugin: options.Plugins = None) -> None:
    """List the methods."""
    records = [_COLUMNS | stated_facts(name) for name in method_files()]
    records.sort(key=lambda record: (record["section"], record["id"]))
    if plugin:
        from transfer_lib.registry import load_methods

        records += [vars(method) for file in plugin for method in load_methods(file)]
    rows = [[record[column] for column in _COLUMNS] for record in records]
    show([column.capitalize() for column in _COLUMNS], rows, align=False)


def describe(
    method: Annotated[str, Argument(help="An id, or ids joined by +.")],
    plugin: options.Plugins = None,
) -> None:
    """Show a method's source, settings and rule for a budget."""
    from transfer_lib import registry
    from transfer_lib.cli.inputs import load_plugins
    from transfer_lib.engine.description import facts_of

    load_plugins(plugin)
    names = registry.method_ids(method)
    if len(names) > 1:
        registry.recipe_for(method)  # refuses methods that conflict
    for record in map(registry.method, names):
        facts = {"Section": record.section} | facts_of(record)
        rows = [[title, text.replace("`", "")] for title, text in facts.items() if text]
        show([record.id, record.name], rows, align=False)
        say("")


def check(
    method: Annotated[
        str, Argument(help="A Python file of methods, or an id, or ids joined by +.")
    ],
    plugin: options.Plugins = None,
    settings: options.Settings = None,
) -> None:
    """Hold a method to the contracts that the built-in ones keep. Exit with 3 if it fails."""
    chosen = options.read_settings(settings or ())

    from transfer_lib.checking.check import check as run
    from transfer_lib.cli.inputs import load_plugins

    load_plugins(plugin)
    broken = 0
    for name in load_plugins([Path(method)]) if method.endswith(".py") else [method]:
        table = run(name, **chosen)
        for contract, passed, fault in table.itertuples(index=False):
            say(f"{'ok  ' if passed else 'FAIL'}  {contract}" + f"\n      {fault}" * (not passed))
        say(f"{name} keeps {table['passed'].sum()} of {len(table)} contracts.\n")
        broken += (~table["passed"]).sum()
    sys.exit(_BROKEN if broken else 0)
