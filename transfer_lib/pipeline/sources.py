"""Hashes of the source files that a method is made of."""

import ast
import hashlib
from collections.abc import Iterable
from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
_METHODS = "transfer_lib.attacks."


def method_sources(modules: Iterable[str]) -> dict[str, str]:
    """By path, the hash of each module and of every file under attacks/ that it imports."""
    pending, hashes = list(modules), {}
    while pending:
        name = pending.pop().replace(".", "/") + ".py"
        path = _PACKAGE.parent / name
        if name in hashes or not path.exists():
            continue
        tree = ast.parse(path.read_text(encoding="utf-8"))
        # Of the syntax tree, so that comments and layout rerun nothing.
        hashes[name] = hashlib.sha256(ast.unparse(tree).encode()).hexdigest()
        for node in ast.walk(tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                parent = [node.module] if isinstance(node, ast.ImportFrom) and node.module else []
                imported = [*parent, *(".".join([*parent, alias.name]) for alias in node.names)]
                pending += [each for each in imported if each.startswith(_METHODS)]
    return dict(sorted(hashes.items()))
