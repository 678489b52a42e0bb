"""The built-in methods, read from their files without running them, and so without torch."""

import ast
from functools import cache
from pathlib import Path


@cache
def method_files() -> dict[str, Path]:
    return {
        file.stem: file for file in sorted(Path(__file__).parents[1].glob("attacks/*/[a-z]*.py"))
    }


def stated_facts(name: str) -> dict[str, str]:
    """The fields of a method's record that its file gives as plain text."""
    tree = ast.parse(method_files()[name].read_text(encoding="utf-8"))
    (record,) = (
        node.value
        for node in tree.body
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "METHOD"
    )
    assert isinstance(record, ast.Call)
    return {
        str(each.arg): str(each.value.value)
        for each in record.keywords
        if isinstance(each.value, ast.Constant)
    }
