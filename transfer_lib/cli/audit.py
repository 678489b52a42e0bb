"""`transfer-lib audit`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from transfer_lib.cli import options
from transfer_lib.cli.messages import say, show
from transfer_lib.core.errors import require

if TYPE_CHECKING:
    from transfer_lib.auditing.audit import Audit

_TOO_EXPOSED = 3


class Knowledge(StrEnum):
    another = "another-backbone"
    same = "same-backbone"
    white_box = "white-box"


def audit(
    model: Annotated[str, Option(help=options.MODEL)],
    data: options.Data,
    out: options.Out,
    weights: Annotated[Path | None, Option(help="A state dict for that architecture.")] = None,
    labels: options.Labels = None,
    classes: options.Classes = None,
    size: Annotated[int | None, Option(min=1, help="The side of the model's input.")] = None,
    mean: Annotated[str | None, Option(help="Its normalisation, as 0.485,0.456,0.406.")] = None,
    std: Annotated[str | None, Option(help="Its normalisation, as 0.229,0.224,0.225.")] = None,
    backbone: Annotated[str | None, Option(help="The model it was fine-tuned from.")] = None,
    surrogate: Annotated[list[str] | None, Option(help="In place of the two public ones.")] = None,
    fit_data: Annotated[Path | None, Option(help="Other photos, to fit surrogates on.")] = None,
    eps: Annotated[list[str] | None, Option(help="By default 2/255,4/255,8/255,16/255.")] = None,
    budget: Annotated[int, Option(help="Passes for each attack on a photo at one eps.")] = 20,
    seed: int = 0,
    count: options.Count = None,
    fail_above: Annotated[
        str | None,
        Option(metavar="RATE", help="Exit with 3 if more is fooled at the largest eps, as 0.3."),
    ] = None,
    fail_for: Annotated[
        Knowledge | None,
        Option(help="Whose rate that is. By default the best transfer attacker's."),
    ] = None,
    device: options.Device = None,
    check_labels: options.CheckLabels = True,
    ray_address: options.RayAddress = None,
) -> None:
    """Measure how exposed your classifier is, and write report.html and report.json."""
    limit = None if fail_above is None else _rate(fail_above)
    require(limit is not None or fail_for is None, "--fail-for needs --fail-above.")
    channels = {
        name: [
            options.number(each, f"--{name}")
            for each in text.strip("[]()").replace(",", " ").split()
        ]
        for name, text in (("mean", mean), ("std", std))
        if text is not None
    }

    from transfer_lib.auditing.audit import audit as run
    from transfer_lib.cli.inputs import Models, read_images
    from transfer_lib.data.folder import size_for

    models, given = Models(), {"weights": weights, "size": size} | channels
    source, settings = options.with_settings(model)
    victim = models.one({"model": source} | settings | {k: v for k, v in given.items() if v})
    require(
        not (fail_for == Knowledge.same and not (backbone or victim.backbone))
        and not (fail_for == Knowledge.white_box and not victim.differentiable),
        f"--fail-for {fail_for} cannot run: the one needs --backbone, the other a gradient.",
    )

    def public(text: str) -> Any:
        """A plain name is left to the audit, which also takes a model without a head."""
        return models.one(text) if options.with_settings(text)[1] else text

    result = run(
        victim,
        read_images(data, size_for(data, victim.size), labels, classes, count),
        out,
        backbone=backbone and public(backbone),
        surrogates=surrogate and list(map(public, surrogate)),
        fit_data=fit_data,
        budget=budget,
        seed=seed,
        device=device,
        check_labels=check_labels,
        ray_address=ray_address,
        **({"eps": options.split_commas(eps)} if eps else {}),
    )
    _show(result)
    say(f"\nLow transfer proves no robustness. The report is {out / 'report.html'}")
    if limit is not None:
        found = result.exposure(fail_for and fail_for.value)
        require(found["total"], "The model gets no photo right, so there is no rate to test.")
        failed = found["rate"] > limit
        require(
            failed or not result.stalled(found["attacker"]),
            f"{found['attacker']} had no gradient on most photos, so its rate shows nothing.",
        )
        verdict = "Failed: above" if failed else "Passed: not above"
        say(f"{verdict} {limit:.1%}. {found['attacker']} fools {found['rate']:.1%}.")
        sys.exit(_TOO_EXPOSED * failed)


def _rate(text: str) -> float:
    value = options.number(text.removesuffix("%"), "--fail-above") / (100 if "%" in text else 1)
    require(0 <= value <= 1, f"--fail-above is a share such as 0.3 or 30%, not {text}.")
    return float(value)


def _show(result: "Audit") -> None:
    from transfer_lib.core.pixels import in_levels
    from transfer_lib.evaluation.defences import NONE

    clean = result.report["clean"][0]
    rows: dict[str, list[str]] = {}
    for each in result.report["rates"]:
        if each["defence"] == NONE and each["total"]:
            cell = f"{each['rate']:.0%} [{100 * each['low']:.0f}, {100 * each['high']:.0f}]"
            rows[each["attacker"]] = [*rows.get(each["attacker"], [each["attacker"]]), cell]
    say(f"Fooled, of the {clean['count']} photos in {clean['total']} that are right when clean:")
    show(["Attacker", *map(in_levels, result.report["settings"]["eps"])], rows.values())
