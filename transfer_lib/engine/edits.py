"""Putting a recipe's edits into its surrogates, and taking them out again."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from transfer_lib.core.errors import InputError
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Edit, Rewrite


@contextmanager
def edited(edits: Sequence[Edit], batch: Batch) -> Iterator[None]:
    """An edit that never ran is an error: the attack would silently be its baseline."""
    idle: set[tuple[str, str]] = set()

    def run(key: tuple[str, str], rewrite: Rewrite, _: object, __: object, output: Any) -> Any:
        idle.discard(key)
        if isinstance(output, tuple):  # attention layers also return their weights
            return (rewrite(output[0]), *output[1:])
        return rewrite(output)

    with ExitStack() as hooks:
        for edit in edits:
            for number, surrogate in enumerate(batch.surrogates, 1):
                model = surrogate.model
                key = (type(edit).__name__, f"surrogate {number}, {model.name}")
                idle.add(key)
                hook = partial(run, key, edit.rewrite(model, batch))
                for name in edit.layers(model):
                    hooks.enter_context(
                        model.network.get_submodule(name).register_forward_hook(hook)
                    )
        yield
    if idle:
        name, where = min(idle)
        raise InputError(f"{name} changed nothing in {where}: none of its layers ran. Name others.")
