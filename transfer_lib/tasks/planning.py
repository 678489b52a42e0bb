"""From the arguments of a task's `attack` or `train` to a job, and from that to its record."""

from collections.abc import Sequence
from dataclasses import fields, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from transfer_lib.core import runtime
from transfer_lib.core.errors import require, some
from transfer_lib.core.provenance import FORMAT_VERSION, Record, versions
from transfer_lib.engine.objectives import Fusion
from transfer_lib.engine.parts import Objective, Part
from transfer_lib.engine.recipe import Recipe
from transfer_lib.engine.request import Request
from transfer_lib.engine.settings import plain
from transfer_lib.modalities.examples import Examples, Lazy
from transfer_lib.modalities.job import Job
from transfer_lib.modalities.parts import Preparation, Prepared, Procedure
from transfer_lib.models.loading import listed
from transfer_lib.training.trained import Trained, UsesTraining

if TYPE_CHECKING:
    from transfer_lib.tasks.task import Task

_OPTIONS = {each.name for each in fields(Request)} - {"check_labels", "settings"}


def job_for(
    task: "Task", recipe: Recipe, surrogate: Any, given: Any, target: Any, options: dict[str, Any]
) -> Job:
    task.check(recipe)
    pictorial = "3.1" in recipe.sections or any(part.pictorial for part in recipe.parts)
    require(
        task.form.pictorial or not pictorial,
        f"{recipe.name} transforms pictures, and the inputs of {task.name} are none.",
    )
    procedure = recipe.sole(task.procedure, Procedure)
    require(
        procedure.bounded or not {"eps", "norm"} & options.keys(),
        f"{recipe.name} has no ball to stay in. Leave out eps= and norm=.",
    )
    models = [task.model(each) for each in listed(surrogate)]
    recipe = recipe.with_parts(*_defaults(task, recipe))
    settings = {key: value for key, value in options.items() if key not in _OPTIONS}
    if not task.classifies and (len(models) > 1 or recipe.every(Fusion)):
        fusion = settings.setdefault("fusion", "loss")
        require(fusion == "loss", "These models' outputs differ, so only fusion='loss' works.")
    request = Request(**{k: options[k] for k in _OPTIONS if k in options}, settings=settings)
    fitted = request.fitted(recipe, len(models))
    targeted = target is not None or any(part.goal == "targeted" for part in recipe.parts)
    recipe.check_goal(targeted)
    for part in fitted.recipe.parts:
        if not (isinstance(part, UsesTraining) and recipe.every(Preparation)):
            part.resolve(models, targeted)

    data = replace(task.examples(given), aims=None, noise=None, record={}, origins=None)
    check_numbering(task, models, data)
    job = Job(fitted, request, task.form, models, data, task.classifies, data.truths is not None)
    if not job.labelled:

        @cache
        def answers() -> Sequence[Any]:
            with runtime.isolated(job.device):
                return task.judge(models[0], job.device)(data)

        truths = Lazy(range(len(data)), lambda row: task.reference(answers()[row]))
        job = job.on(replace(data, truths=truths))
    if targeted and all(each.uses_aims for each in recipe.every(Preparation)):
        return job.on(replace(job.data, aims=task.aims(job, target)))
    return job


def check_numbering(task: "Task", models: Sequence[Any], data: Examples) -> None:
    ours = [each.casefold() for each in data.classes or ()]
    for model in models if task.numbers_classes and ours and data.truths else ():
        theirs = [each.casefold() for each in getattr(model, "classes", None) or ours]
        moved = any(
            name in theirs and theirs[at] != name for at, name in enumerate(ours[: len(theirs)])
        )
        require(
            len(ours) == len(theirs) and not moved,
            f"The data numbers the classes {some(ours)}, and {model.name} numbers "
            f"{some(theirs)}. Load the data with classes=model.classes.",
        )


def _defaults(task: "Task", recipe: Recipe) -> list[Part]:
    parts: list[Part] = [task.objective] if task.objective and not recipe.every(Objective) else []
    own_search = type(task.procedure) is not Procedure and not recipe.every(Procedure)
    return parts + [task.procedure] * own_search


def record_of(task: "Task", job: Job, passes: float) -> Record:
    recipe, request = job.fitted.recipe, job.request
    bounded = recipe.sole(task.procedure, Procedure).bounded
    return {
        "format": FORMAT_VERSION,
        "task": task.name,
        "method": recipe.name,
        "settings": plain(recipe.settings),
        "eps": task.form.ball(request, job.sample).eps if bounded else None,
        "norm": task.form.ball(request, job.sample).norm if bounded else None,
        "steps": job.fitted.steps,
        "step_size": plain(request.step_size),
        "seed": int(request.seed),
        "budget": plain(request.budget),
        "passes": passes,
        "over_budget": request.budget is not None and bool(passes > request.budget),
        "stalled": sorted(job.stalled),
        "surrogates": [each.identity() for each in job.models],
        "data": job.data.describe(),
        "labels": "given" if job.labelled else "predicted",
        "device": runtime.describe_device(job.device),
        "precision": job.precision,
        "versions": versions(),
        **plain(job.notes),
    }


def after_training(recipe: Recipe, options: dict[str, Any]) -> dict[str, Any]:
    """The options, over those that the training settled."""
    trained, prepared = options.get("trained"), next(iter(recipe.every(Prepared)), None)
    trained = Trained.load(trained) if isinstance(trained, str | Path) else trained
    if prepared is None or not isinstance(trained, Trained):
        return options
    if not prepared.takes_steps:
        parts = (each for each in recipe.parts if not isinstance(each, Procedure | Fusion))
        idle = options.keys() & {each.name for part in parts for each in fields(part)}
        require(not idle, f"{some(idle)} bears on the training alone. Give it to train.")
    had = trained.record | trained.record["settings"]
    # A bound is one whole: a new norm must not take the old one's eps.
    settled = () if options.get("norm", had["norm"]) != had["norm"] else prepared.inherits
    return {key: had[key] for key in settled if key in had} | options | {"trained": trained}
