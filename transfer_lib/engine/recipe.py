"""Methods as records, and recipes: the parts of one or more methods, joined and configured."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from types import MappingProxyType
from typing import Any, Literal

from transfer_lib.core.errors import InputError, require, unknown
from transfer_lib.engine.parts import Goal, Part, Schedule, Start
from transfer_lib.engine.settings import as_declared

Needs = Literal[
    "", "skip connections", "a feature layer", "feature maps", "ReLUs", "a ViT", "an ensemble",
    "capsules", "spikes",
]  # fmt: skip


@dataclass(frozen=True)
class Method:
    """A named choice of parts, and the facts about it that tests, tables and docs draw on.

    The paper's own experiments ran `paper_recipe` (by default this method alone) with
    `paper_settings`. `needs` names what the surrogate must have. `note` says how ours differs.
    `training` is the part that `train` runs. A method that is no loop through a classifier has
    no parts, and is run by `own_call`.
    """

    id: str
    parts: tuple[Part, ...]
    name: str = ""
    section: str = ""
    equation: str = ""
    paper: str = ""
    paper_recipe: str = ""
    paper_settings: Mapping[str, Any] = field(default_factory=dict, hash=False)
    needs: Needs = ""
    fidelity: Literal["faithful", "scaled down", "stand-in"] = "faithful"
    note: str = ""
    erratum: str = ""
    training: Part | None = None
    own_call: Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        require(
            self.id.isidentifier() and self.id.islower(),
            f"A method's id is a lower-case word such as 'my_method', not {self.id!r}.",
        )
        require(self.fidelity == "faithful" or self.note, f"Say in note= why {self.id} differs.")
        object.__setattr__(self, "parts", tuple(self.parts))
        object.__setattr__(self, "paper_recipe", self.paper_recipe or self.id)
        object.__setattr__(self, "paper_settings", MappingProxyType(dict(self.paper_settings)))

    @property
    def settings(self) -> dict[str, Any]:
        """The method's own settings, with their defaults."""
        return {} if self.own_call else as_recipe(self).settings

    @property
    def goal(self) -> Goal:
        return next((part.goal for part in self.parts if part.goal != "any"), "any")

    @property
    def task(self) -> str:
        """Such as "detection", which `tl.detection.attack` runs. Empty for image classifiers."""
        return next((part.task for part in self.parts if part.task), "")

    @property
    def budget_rule(self) -> str:
        """How `budget=` fits this method, in words."""
        if self.own_call:
            return "It has a call of its own and no budget, and stays out of the equal-cost tables."
        recipe = as_recipe(self)
        steps = recipe.schedule.steps
        if not recipe.takes_steps:
            return "It takes no gradient steps when it attacks, and so no budget."
        lowered = "".join(
            f"Lower {name}, to no fewer than {fewest}, until {steps} steps fit. "
            for _, name, fewest in recipe.sample_counts()
        )
        if recipe.schedule.fixed:
            return f"{lowered}Take {steps} step{'s' * (steps != 1)}, and leave the rest unspent."
        return f"{lowered}Take as many steps as fit, each no shorter than the published step."

    def __add__(self, other: "Joinable") -> "Recipe":
        return as_recipe(self) + other


@dataclass(frozen=True)
class Recipe:
    name: str
    parts: tuple[Part, ...]
    # None leaves the choice to whatever this is joined with, and means ten steps in the end.
    own_schedule: Schedule | None = None
    sections: tuple[str, ...] = ()

    @property
    def schedule(self) -> Schedule:
        alone = len(self.parts) == 1 and self.sole(Start()).stands_alone
        return self.own_schedule or (Schedule(steps=0, fixed=True) if alone else Schedule())

    @property
    def takes_steps(self) -> bool:
        return all(part.takes_steps for part in self.parts)

    def __add__(self, other: "Joinable") -> "Recipe":
        other = as_recipe(other)
        parts = list(self.parts)
        for new in other.parts:
            rivals = [old for old in parts if _compete(old, new)]
            if not rivals:
                parts.append(new)
            elif rivals != [new]:
                raise InputError(
                    f"Cannot join {self.name} and {other.name}: both set "
                    f"{new.sole_role or type(new).__name__} ({rivals[0]} and {new}). Keep one."
                )
        schedules = {each.own_schedule for each in (self, other) if each.own_schedule}
        fixed = [each.steps for each in schedules if each.fixed]
        if fixed and len(schedules) > 1:
            raise InputError(
                f"Cannot join {self.name} and {other.name}: one always takes {fixed[0]} step(s), "
                "and the other sets its own number. Keep one, and use steps= to shorten it."
            )
        require(
            0 not in fixed or all(isinstance(part, Start) for part in parts),
            f"Cannot join {self.name} and {other.name}: one takes no steps, so the other would "
            "never run. For a random start, join pgd.",
        )
        longest = max(schedules, key=lambda each: (each.steps, each.least_step), default=None)
        sections = tuple(sorted({*self.sections, *other.sections}))
        return Recipe(f"{self.name}+{other.name}", tuple(parts), longest, sections)

    def with_parts(self, *parts: Part) -> "Recipe":
        """With more parts, and the name and schedule that it had."""
        return replace(self, parts=(*self.parts, *parts), own_schedule=self.schedule)

    def check_task(self, task: str) -> None:
        for part in self.parts:
            require(
                part.task in ("", task),
                f"{self.name} is for the task {part.task}. Call it through tl.{part.task}.",
            )

    def check_goal(self, targeted: bool) -> None:
        goals = {part.goal for part in self.parts}
        require(targeted or "targeted" not in goals, f"{self.name} is targeted. Give target=.")
        require(
            not targeted or "untargeted" not in goals,
            f"{self.name} is untargeted: it has no way to aim at a class. Leave out target=.",
        )

    def describe(self) -> dict[str, Any]:
        return {"method": self.name, "settings": self.settings}

    def every[P: Part](self, kind: type[P]) -> list[P]:
        return [part for part in self.parts if isinstance(part, kind)]

    def sole[P: Part](self, default: P, kind: type[P] | None = None) -> P:
        return next(iter(self.every(kind or type(default))), default)

    @property
    def settings(self) -> dict[str, Any]:
        return {key: getattr(self.parts[at], name) for key, (at, name) in self._keys().items()}

    def sample_counts(self) -> Iterator[tuple[str, str, int]]:
        """The key, the name and the lowest value of each setting that a budget may lower."""
        for key, (at, name) in self._keys().items():
            metadata = self.parts[at].__dataclass_fields__[name].metadata
            if "fewest" in metadata:
                yield key, name, metadata["fewest"]

    def configure(self, settings: Mapping[str, Any], also: tuple[str, ...] = ()) -> "Recipe":
        """Change settings by name. `also` lists the caller's other options, for the error."""
        keys, parts = self._keys(), list(self.parts)
        changes: dict[int, dict[str, Any]] = {}
        for key, value in settings.items():
            if key not in keys:
                raise unknown(f"setting of {self.name}:", key, [*keys, *also])
            at, name = keys[key]
            typed = as_declared(parts[at].__dataclass_fields__[name].type, key, value)
            changes.setdefault(at, {})[name] = typed
        for at, values in changes.items():
            parts[at] = replace(parts[at], **values)
        return replace(self, parts=tuple(parts))

    def _keys(self) -> dict[str, tuple[int, str]]:
        """Each setting's keyword: its name, after its part's where two parts share the name."""
        owners = [(at, each.name) for at, part in enumerate(self.parts) for each in fields(part)]
        names = [name for _, name in owners]
        keys = {}
        for at, name in owners:
            prefix = f"{type(self.parts[at]).__name__.lower()}_" if names.count(name) > 1 else ""
            keys[prefix + name] = (at, name)
        return keys


Joinable = Method | Recipe | Part


def as_recipe(source: Joinable) -> Recipe:
    if isinstance(source, Recipe):
        return source
    if isinstance(source, Method):
        require(
            not source.own_call,
            f"{source.id} is no loop through a classifier. Run tl.method({source.id!r}).own_call.",
        )
        recipe = Recipe(source.id, (), sections=(source.section,))
        for part in source.parts:
            recipe = replace(recipe + part, name=source.id)
        return recipe
    require(
        isinstance(source, Part),
        f"Expected an id such as 'dim+mi', a method or a part, not {source!r:.60}. "
        "To join an id to a part, write tl.method('mi') + part.",
    )
    name = type(source).__name__
    if isinstance(source, Schedule):
        return Recipe(name, (), source)
    return Recipe(name, (source,))


def _compete(one: Part, other: Part) -> bool:
    return type(one) is type(other) or (
        one.sole_role is not None and one.sole_role == other.sole_role
    )
