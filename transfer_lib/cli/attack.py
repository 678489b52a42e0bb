"""`transfer-lib attack`."""

from typing import Annotated

from typer import Argument, Option

from transfer_lib.cli import options
from transfer_lib.cli.messages import say
from transfer_lib.core.errors import require


def attack(
    method: Annotated[str, Argument(help="An id, or ids joined by +, such as dim+mi.")],
    surrogate: Annotated[
        list[str],
        Option(help=f"{options.MODEL} {options.WITH_SETTINGS} Repeat it for an ensemble."),
    ],
    data: options.Data,
    out: options.Out,
    eps: Annotated[str | None, Option(help="The radius. By default 16/255.")] = None,
    norm: Annotated[str, Option(help="linf or l2.")] = "linf",
    budget: Annotated[float | None, Option(help="Passes per image.")] = None,
    steps: Annotated[int | None, Option(help="In place of a budget.")] = None,
    step_size: Annotated[str | None, Option(help="By default it follows eps.")] = None,
    targeted: Annotated[bool, Option(help="Aim at the data's targets.")] = False,
    target: Annotated[int | None, Option(help="Aim at this class.")] = None,
    settings: options.Settings = None,
    plugin: options.Plugins = None,
    labels: options.Labels = None,
    classes: options.Classes = None,
    size: options.Size = None,
    count: options.Count = None,
    seed: int = 0,
    precision: options.Precision = "auto",
    device: options.Device = None,
    check_labels: options.CheckLabels = True,
) -> None:
    """Write adversarial PNG files, and the clean images that their budget holds against."""
    chosen = options.read_settings(settings or ())
    length = None if step_size is None else options.number(step_size, "--step-size")
    require(not targeted or target is None, "Give --targeted or --target, not both.")

    from transfer_lib.benchmarking.single import attack_into
    from transfer_lib.cli.inputs import Models, load_plugins, read_images, with_resources
    from transfer_lib.core.provenance import record_of
    from transfer_lib.data.imageset import as_classes
    from transfer_lib.engine.request import Request
    from transfer_lib.models.prediction import targets_for
    from transfer_lib.registry import recipe_for
    from transfer_lib.runs.jobs import Job

    load_plugins(plugin)
    recipe, photos = recipe_for(method), read_images(data, size, labels, classes, count)
    models, (height, width) = Models(), photos.load([0]).shape[2:]
    sources = [model for each in surrogate for model in models.ensemble(each)]
    aims = None if target is None else as_classes(target, len(photos), "--target")
    request = Request(
        eps=eps, norm=norm, budget=budget, steps=steps, step_size=length, seed=seed,
        precision=precision, device=device, check_labels=check_labels,
        settings=with_resources(chosen, (height, width), models),
    )  # fmt: skip
    aims = targets_for(sources[0], photos, device) if targeted else aims
    made = attack_into(out, Job(recipe, request, sources, photos, aims))
    say(f"Wrote {len(made)} images, at {record_of(made)['passes']:g} passes each, to {made.folder}")
