"""Prints docs/methods.md from the registry."""

from collections.abc import Mapping
from itertools import groupby

from transfer_lib.engine.recipe import Method, as_recipe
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
}
_OPENING = """\
# Methods

`make chapters` writes this page from the records that `tl.methods()` returns. Equation numbers are
the survey's. A method holds only its own idea: where its paper ran it on top of others, or with
other settings, "In its paper" says so, and the `paper` profile runs it that way."""


def methods_page() -> str:
    blocks = [_OPENING]
    for section, group in groupby(methods(), lambda method: method.section):
        blocks += [f"## {_SECTIONS[section]} (section {section})", *map(_entry, group)]
    return "\n\n".join(blocks) + "\n"


def _entry(method: Method) -> str:
    as_published = method.paper_recipe == method.id and not method.paper_settings
    facts = {
        "Source": method.paper + (f"; Eq {method.equation}" if method.equation else ""),
        "Settings": _listed(method.settings),
        "In its paper": ""
        if as_published
        else f"`{method.paper_recipe}` {_listed(method.paper_settings)}".strip(),
        "Training": _listed(as_recipe(method.training).settings) if method.training else "",
        "Needs": method.needs,
        "Goal": "" if method.goal == "any" else f"{method.goal} only",
        "Under a budget": method.budget_rule,
        "Ours": f"{method.fidelity.capitalize()}. {method.note}".strip(),
        "Erratum": method.erratum,
    }
    lines = [f"- **{title}:** {text}" for title, text in facts.items() if text]
    return "\n".join([f"### `{method.id}`: {method.name}", "", *lines])


def _listed(settings: Mapping[str, object]) -> str:
    shown = {key: f"{v:.4g}" if isinstance(v, float) else repr(v) for key, v in settings.items()}
    return ", ".join(f"`{key}={value}`" for key, value in shown.items())


if __name__ == "__main__":
    print(methods_page(), end="")
