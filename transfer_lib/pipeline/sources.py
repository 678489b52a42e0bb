"""Hashes of the source files that a method or a stage is made of."""

import ast
import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
_OURS = "transfer_lib."


def source_hashes(modules: Iterable[str]) -> dict[str, str]:
    """By path, the hash of each module and of every file of ours that it imports."""
    pending, hashes = list(modules), {}
    while pending:
        name = pending.pop().replace(".", "/") + ".py"
        path = _PACKAGE.parent / name
        if name in hashes or not path.exists():
            continue
        hashes[name], imported = _read(path)
        pending += imported
    return dict(sorted(hashes.items()))


def names_in(module: str) -> set[str]:
    """Each string in a study and its tasks, cut at "+". Among them are its methods' ids."""
    paths = [each for each in source_hashes([module]) if each.split("/")[1] in ("studies", "tasks")]
    trees = (ast.parse((_PACKAGE.parent / each).read_text(encoding="utf-8")) for each in paths)
    constants = (
        node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant)
    )
    return {name for node in constants for name in str(node.value).split("+")}


def imported_names(tree: ast.AST) -> list[str]:
    """What it imports of ours, in any form of the statement and at any depth."""
    imported = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            parent = [node.module] if isinstance(node, ast.ImportFrom) and node.module else []
            imported += [*parent, *(".".join([*parent, alias.name]) for alias in node.names)]
    return [each for each in imported if each.startswith(_OURS)]


@cache
def _read(path: Path) -> tuple[str, list[str]]:
    tree = ast.parse(path.read_text(encoding="utf-8"))
    # Of the syntax tree, so that comments and layout rerun nothing.
    digest = hashlib.sha256(ast.unparse(tree).encode()).hexdigest()
    return digest, imported_names(tree)
