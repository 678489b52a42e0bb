"""The two halves of a benchmark on their own: making images, and scoring any tool's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from transfer_lib.core.errors import require, some
from transfer_lib.core.fingerprint import fingerprint
from transfer_lib.data.decoding import file_reader
from transfer_lib.data.files import alike_spellings, files_in
from transfer_lib.data.imageset import ImageSet
from transfer_lib.engine.constraints import constraint_for
from transfer_lib.evaluation.results import Results
from transfer_lib.evaluation.score_files import write_csv
from transfer_lib.evaluation.scoring import score
from transfer_lib.evaluation.victims import named_models
from transfer_lib.models.classifier import Classifier
from transfer_lib.models.label_space import check_model
from transfer_lib.runs.folder import data_facts, folder_name, writing
from transfer_lib.runs.jobs import Job
from transfer_lib.runs.runner import Runner


def attack_into(out: Path, job: Job) -> ImageSet:
    """One attack's images, in a run folder beside the clean ones."""
    request = job.request
    constraint_for(request.norm, request.eps, job.data.load([0]))
    request.resolved(job.recipe, job.models, job.target is not None)
    with writing(out, "attack", [job.data]) as run:
        runner = Runner(run, device=request.device)
        name = folder_name(job.recipe.name, key=runner.key(job))
        run.check(facts := data_facts(job.data) | {"the attack": name})
        for model in job.models:
            check_model(model, job.data, job.target, request.check_labels)
        run.claim(data_facts(job.data))
        made = runner.attack({name: replace(job, data=run.store_clean(job.data))})[name]
        run.claim(facts, attacks={name: {"method": job.recipe.name}})
    return made


def score_into(
    out: Path,
    attacks: Mapping[str, ImageSet],
    clean: ImageSet,
    victims: Sequence[Classifier],
    **options: Any,
) -> Results:
    """`options` are those of `score`."""
    with writing(out, "evaluate", [clean, *attacks.values()]) as run:
        settings = {
            key: value for key, value in options.items() if key not in ("device", "check_labels")
        }
        facts = data_facts(clean) | {"the settings": fingerprint(settings)}
        facts |= {f"the attack {name}": each.sha256 for name, each in attacks.items()}
        facts |= {f"the victim {name}": each.identity() for name, each in named_models(victims)}
        run.check(facts)
        runner = Runner(run, device=options.get("device"))
        results = score(attacks, clean, victims, judge=runner, **options)
        run.claim(facts, attacks={name: {} for name in attacks})
        run.store_scores(results)
        write_csv(run.root / "table.csv", results.table())
        write_csv(run.root / "means.csv", results.means())
    return results


def unrecorded_images(folder: Path) -> ImageSet:
    """Another tool's files, pixel for pixel. Resizing them would undo the attack."""
    paths, ids, _ = files_in(folder)
    return ImageSet(ids, file_reader(paths, None), folder=folder.absolute())


def check_complete(given: ImageSet, clean: ImageSet) -> None:
    """Scoring matches files by name only if every name has its partner."""
    ours, theirs = alike_spellings(clean.ids, given.ids)
    lacking, extra = sorted(set(ours) - set(theirs)), sorted(set(theirs) - set(ours))
    require(
        not lacking,
        f"{given.folder} has no image for {some(lacking)}. Each clean image needs one of its name: "
        "a rate over those that an attack chose to keep would mislead.",
    )
    require(not extra, f"There is no clean image for {some(extra)} in {given.folder}.")
