"""The public call that audits one model."""

import json
import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path

import pandas as pd

from transfer_lib.auditing import summary
from transfer_lib.auditing.attackers import NOISE, OTHER, SAME, WHITE_BOX, Attacker
from transfer_lib.auditing.defences import NONE
from transfer_lib.auditing.estimate import estimate
from transfer_lib.auditing.photos import in_order_of
from transfer_lib.auditing.report import html_report
from transfer_lib.auditing.search import Findings, Search
from transfer_lib.auditing.setting import Setting, labelled, prepare
from transfer_lib.auditing.surrogates import accuracy, other_backbones
from transfer_lib.core.errors import require, unknown
from transfer_lib.core.files import write_whole
from transfer_lib.core.provenance import FORMAT_VERSION, Record, versions
from transfer_lib.core.runtime import Device
from transfer_lib.data.folder import given_images
from transfer_lib.data.imageset import ImageSet
from transfer_lib.engine.constraints import constraint_for
from transfer_lib.evaluation.score_files import as_csv
from transfer_lib.models.classifier import Classifier
from transfer_lib.models.loading import Model, listed, load_backbone, load_model
from transfer_lib.runs.folder import data_facts, writing
from transfer_lib.runs.runner import Runner
from transfer_lib.runs.workers import workers_at

_LEAST_BUDGET = 5


@dataclass(frozen=True)
class Audit:
    """`report` is report.json in `folder`, and `outcomes` is outcomes.csv."""

    folder: Path
    report: Record = field(repr=False)
    outcomes: pd.DataFrame = field(repr=False)

    @property
    def rates(self) -> pd.DataFrame:
        """A row for each attacker, defence and eps."""
        return pd.DataFrame(self.report["rates"])

    def exposure(self, attacker: str | None = None) -> Record:
        """The rate at the largest eps, undefended; by default, of the best transfer attacker."""
        name = attacker or self.report["headline"]["attacker"]
        found = {each["attacker"]: each for each in self.report["rates"] if each["defence"] == NONE}
        if name not in found:
            raise unknown("attacker, or one that did not run:", name, found)
        return dict(found[name])


def audit(
    model: Model,
    data: str | Path | ImageSet,
    out: str | Path,
    *,
    backbone: Model | None = None,
    surrogates: Model | Sequence[Model] | None = None,
    fit_data: str | Path | ImageSet | None = None,
    eps: float | str | Sequence[float | str] = ("2/255", "4/255", "8/255", "16/255"),
    budget: int = 20,
    seed: int = 0,
    device: Device = None,
    check_labels: bool = True,
    ray_address: str | None = None,
) -> Audit:
    """Attack a model as attackers of growing knowledge would, and write report.html and .json.

    Args:
        model: anything that `load_model` takes or returns.
        data: a folder, which is read at the model's size, or an image set.
        out: the run folder. After an interruption, the same call resumes there.
        backbone: the public model that it was fine-tuned from. A timm name with weights has one.
        surrogates: the attacker's other models. By default, two public ones unlike this one.
        fit_data: other photos to fit the surrogates' heads on. By default, a third of `data`.
        eps: the L-infinity radii to try.
        budget: passes for each attack on a photo at one eps.
        ray_address: HOST:PORT of a Ray cluster to do the work.
    """
    require(isinstance(seed, Integral), f"seed must be a whole number, not {seed!r}.")
    require(
        isinstance(budget, Integral) and budget >= _LEAST_BUDGET,
        f"budget must be a whole number of passes, {_LEAST_BUDGET} or more, not {budget!r}.",
    )
    victim, budget, seed = load_model(model), int(budget), int(seed)
    given = in_order_of(victim.classes, given_images(data, victim.size))
    sample = given.load([0])
    wanted = eps if isinstance(eps, Sequence) and not isinstance(eps, str) else [eps]
    radii = sorted({constraint_for("linf", each, sample).eps for each in wanted})
    require(radii and radii[0] > 0, "Give one or more values of eps, each above 0.")
    extra = None if fit_data is None else given_images(fit_data, (sample.shape[2], sample.shape[3]))

    with (
        writing(out, "audit", [given, *filter(None, [extra])]) as run,
        workers_at(ray_address, device) as workers,
    ):
        runner = Runner(run, workers, device)
        backbone = victim.backbone if backbone is None else backbone
        origin = None if backbone is None else load_backbone(backbone, victim.size)
        if surrogates is None:
            others = other_backbones([victim, *filter(None, [origin])])
        else:
            others = [load_backbone(each) for each in listed(surrogates)]
        settings = {"eps": radii, "budget": budget, "seed": seed}
        fixed = data_facts(given) | {"the model": victim.identity()}
        facts = (
            fixed
            | settings
            | {
                "the model's code": runner.model_key(victim),
                "the surrogates": [each.identity() for each in (*others, *filter(None, [origin]))],
                "the photos to fit on": extra and data_facts(extra),
            }
        )
        run.check(facts)
        photos, width = labelled(victim, given, runner, check_labels)
        if extra is not None:
            extra, _ = labelled(victim, in_order_of(given.classes, extra), runner, check_labels)
        setting = prepare(victim, others, origin, photos, extra, width, budget, seed, runner)
        attackers = [each for each in setting.attackers if each.attempts]
        notes = [note for each in setting.attackers for note in each.notes]
        for note in notes:
            warnings.warn(note, stacklevel=2)
        here = "cpu" if ray_address else device
        print(estimate(victim, attackers, setting.audited, len(radii), here), file=sys.stderr)

        run.claim(fixed)
        clean = run.store_clean(setting.audited)
        findings = Search(runner, victim, clean, seed).run(attackers, radii)
        report = _report(victim, given, setting, findings, settings, notes, runner)
        run.claim(facts, attacks={each["folder"]: {} for each in findings.spent})
        for name, content in {
            "outcomes.csv": as_csv(findings.outcomes),
            "report.json": json.dumps(report, indent=2, ensure_ascii=False, allow_nan=False) + "\n",
            "report.html": html_report(report, findings.outcomes, clean, setting.names, run),
        }.items():
            write_whole(run.root / name, content)
    return Audit(run.root, report, findings.outcomes)


def _report(
    victim: Classifier,
    given: ImageSet,
    setting: Setting,
    findings: Findings,
    settings: Record,
    notes: list[str],
    runner: Runner,
) -> Record:
    rates = summary.rates(findings.outcomes, settings["eps"])
    transfer = [e for e in rates if e["attacker"] in (OTHER, SAME) and e["defence"] == NONE]
    stalled = {each["attacker"] for each in findings.spent if each["stalled"]}
    if WHITE_BOX in stalled:
        notes.append("The model's gradient was zero on some photos. That hides its weakness "
                     "from these white-box attacks, and does not remove it.")  # fmt: skip
    if given.labels is None:
        notes.append("The photos have no labels, so the model's clean answers stand in for them.")

    def described(attacker: Attacker) -> Record:
        borrows = attacker.attempts and attacker.name not in (NOISE, WHITE_BOX)
        sources = [
            each.identity() | {"accuracy": accuracy(each, setting.audited, runner)}
            for each in (attacker.attempts[0].models if borrows else ())
        ]
        return {"name": attacker.name, "ran": bool(attacker.attempts), "surrogates": sources}

    about = {"labelled": given.labels is not None, "fitted_on": setting.fitted_on}
    return {
        "format": FORMAT_VERSION,
        "model": victim.identity(),
        "data": setting.audited.describe() | about | {"ignored": list(given.ignored)},
        "settings": settings,
        "headline": transfer[-1],
        "notes": notes,
        "clean": summary.clean_accuracy(findings.outcomes),
        "attackers": [described(each) for each in setting.attackers],
        "rates": rates,
        "classes": summary.per_class(findings.outcomes, settings["eps"], setting.names),
        "attacks": findings.spent,
        "device": runner.describe(),
        "versions": versions(),
    }
