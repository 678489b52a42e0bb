"""Putting a recipe's edits into its surrogates, and taking them out again."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from torch import nn

from transfer_lib.core.errors import InputError
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Edit, Forward


@contextmanager
def edited(edits: Sequence[Edit], batch: Batch) -> Iterator[None]:
    """An edit that never ran is an error: the attack would silently be its baseline."""
    idle: set[tuple[str, str]] = set()

    def run(key: tuple[str, str], forward: Forward, /, *args: Any, **kwargs: Any) -> Any:
        idle.discard(key)
        return forward(*args, **kwargs)

    with ExitStack() as undo:
        for edit in edits:
            for number, surrogate in enumerate(batch.surrogates, 1):
                model = surrogate.model
                key = (type(edit).__name__, f"surrogate {number}, {model.name}")
                if not edit.optional:
                    idle.add(key)
                wrap = edit.wrapper(model, batch)
                for name in edit.layers(model):
                    layer = model.network.get_submodule(name)
                    undo.enter_context(
                        _running(layer, partial(run, key, wrap(name, layer.forward)))
                    )
        yield
    if idle:
        name, where = min(idle)
        raise InputError(f"{name} changed nothing in {where}: none of its layers ran. Name others.")


@contextmanager
def _running(layer: nn.Module, forward: Forward) -> Iterator[None]:
    attributes = vars(layer)
    before = attributes.get("forward")
    attributes["forward"] = forward
    try:
        yield
    finally:
        del attributes["forward"]
        if before is not None:
            attributes["forward"] = before
