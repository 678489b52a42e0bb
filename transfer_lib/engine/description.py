"""A method's record in words, for the docs and the command line."""

from collections.abc import Mapping

from transfer_lib.engine.recipe import Method, as_recipe


def facts_of(method: Method) -> dict[str, str]:
    as_published = method.paper_recipe == method.id and not method.paper_settings
    return {
        "Source": method.paper + (f"; Eq {method.equation}" if method.equation else ""),
        "Call": f"`tl.{method.task}.attack`" if method.task else "",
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


def _listed(settings: Mapping[str, object]) -> str:
    shown = {key: f"{v:.4g}" if isinstance(v, float) else repr(v) for key, v in settings.items()}
    return ", ".join(f"`{key}={value}`" for key, value in shown.items())
