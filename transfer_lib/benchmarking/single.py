"""The two halves of a benchmark on their own: making images, and scoring any tool's."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from transfer_lib.core.errors import InputError, require, some
from transfer_lib.core.files import write_whole
from transfer_lib.core.fingerprint import fingerprint
from transfer_lib.data.decoding import file_reader
from transfer_lib.data.files import image_files
from transfer_lib.data.folder import spellings
from transfer_lib.data.imageset import ImageSet
from transfer_lib.engine.constraints import constraint_for
from transfer_lib.evaluation.results import Results
from transfer_lib.evaluation.score_files import as_csv
from transfer_lib.evaluation.scoring import score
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
        run.store_clean(job.data)
        made = runner.attack({name: job})[name]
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
        facts |= {f"the victim {each.name}": each.identity() for each in victims}
        run.check(facts)
        runner = Runner(run, device=options.get("device"))
        results = score(attacks, clean, victims, judge=runner, **options)
        run.claim(facts, attacks={name: {} for name in attacks})
        run.store_scores(results)
        write_whole(run.root / "table.csv", as_csv(results.table()))
        write_whole(run.root / "means.csv", as_csv(results.means()))
    return results


def unrecorded_images(folder: Path) -> ImageSet:
    """Another tool's files, pixel for pixel. Resizing them would undo the attack."""
    paths, ids, _ = image_files(folder)
    return ImageSet(ids, file_reader(paths, None), folder=folder.absolute())


def matched(given: ImageSet, clean: ImageSet) -> ImageSet:
    """The adversarial images in the order of the clean ones, by file name."""
    pairs = [
        (ours, theirs)
        for ours in spellings(clean.ids)
        for theirs in spellings(given.ids)
        if len(set(ours)) == len(ours) and len(set(theirs)) == len(theirs)
    ]
    if not pairs:
        raise InputError("Some files have the same name once accents are composed. Rename them.")
    ours, theirs = max(pairs, key=lambda pair: len(set(pair[0]) & set(pair[1])))
    lacking, extra = sorted(set(ours) - set(theirs)), sorted(set(theirs) - set(ours))
    require(
        not lacking,
        f"{given.folder} has no image for {some(lacking)}. Each clean image needs one of its name: "
        "a rate over those that an attack chose to keep would mislead.",
    )
    require(not extra, f"There is no clean image for {some(extra)} in {given.folder}.")
    row_of = {name: row for row, name in enumerate(theirs)}
    return ImageSet(
        clean.ids, given.take([row_of[name] for name in ours]).load, folder=given.folder
    )
