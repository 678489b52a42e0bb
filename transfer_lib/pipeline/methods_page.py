"""Prints docs/methods.md from the registry."""

from itertools import groupby

from transfer_lib.engine.description import facts_of
from transfer_lib.engine.recipe import Method
from transfer_lib.registry import methods

_SECTIONS = {
    "2.3": "The control",
    "3": "Baselines",
    "3.1": "Inputs",
    "3.2": "Optimisers",
    "3.3": "Losses",
    "3.4": "Model components",
    "4.1": "Generators",
    "4.2": "Conditional generators",
    "5.1": "Other vision tasks",
    "5.2": "Language and speech",
    "5.3": "Across tasks",
    "6": "Open problems",
    "later": "Strong methods that the survey lacks",
    "ours": "Our recipe",
}
_OPENING = """\
# Methods

`make chapters` writes this page from the records that `tl.methods()` returns. Equation numbers are
the survey's. A method holds only its own idea: where its paper ran it on top of others, or with
other settings, "In its paper" says so, and the `paper` profile runs it that way."""


def methods_page() -> str:
    blocks = [_OPENING]
    for section, group in groupby(methods(), lambda method: method.section):
        number = f" (section {section})" * section[0].isdigit()
        blocks += [f"## {_SECTIONS[section]}{number}", *map(_entry, group)]
    return "\n\n".join(blocks) + "\n"


def _entry(method: Method) -> str:
    lines = [f"- **{title}:** {text}" for title, text in facts_of(method).items() if text]
    return "\n".join([f"### `{method.id}`: {method.name}", "", *lines])


if __name__ == "__main__":
    print(methods_page(), end="")
