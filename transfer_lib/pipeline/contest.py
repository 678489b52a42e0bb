"""Stage: one cell of the contest between `auto` and the strongest published methods."""

from pathlib import Path
from typing import Any

import pandas as pd

from transfer_lib.attacking import attack
from transfer_lib.core.errors import check_keys, require, some, unknown
from transfer_lib.core.fingerprint import fingerprint
from transfer_lib.core.provenance import Record, joined
from transfer_lib.core.yaml_files import read_yaml
from transfer_lib.data.imageset import ImageSet
from transfer_lib.data.nips17 import nips17
from transfer_lib.evaluation.results import Results
from transfer_lib.evaluation.score_files import read_scores
from transfer_lib.evaluation.scoring import score
from transfer_lib.models.label_space import check_model
from transfer_lib.models.loading import load_models
from transfer_lib.pipeline.layout import Layout, run_stage
from transfer_lib.pipeline.sources import source_hashes
from transfer_lib.registry import modules_of
from transfer_lib.runs.folder import RunFolder

# Photos. A cell takes hours on a CPU, and its scores are stored after each block.
BLOCK = 20


def contest(name: str, keep: bool = False) -> None:
    """Attack and score as stages/contest/cells.yaml says, going on from the photos stored.

    After an edit to the library, a cell starts anew unless --keep is given.
    """
    layout = Layout("contest")
    cell, reports = _read_cell(layout.root, name), RunFolder(layout.reports)
    first, last = cell["rows"]
    photos = nips17(last)[first - 1 :]
    stamp = _stamp_of(cell)
    results = _kept(reports.scores_folder(name), stamp, len(photos), keep)
    done = results.records[name]["data"]["count"] if results else 0
    if done == len(photos):
        return
    surrogates = load_models(cell["surrogates"])
    accuracy = cell["options"].get("check_labels", True)
    for model in surrogates:
        check_model(model, photos, photos.targets if cell["targeted"] else None, accuracy)
    for start in range(done, len(photos), BLOCK):
        block = photos[start : start + BLOCK]
        own = {"target": block.targets if cell["targeted"] else None, "check_labels": False}
        made = attack(cell["method"], surrogates, block, **cell["options"] | own)
        scored = score({name: made}, block, cell["victims"])
        results = _extended(results, scored, photos[: start + BLOCK], stamp)
        reports.store_scores(results)


def _read_cell(root: Path, name: str) -> dict[str, Any]:
    given = read_yaml(root / "stages" / "contest" / "cells.yaml")
    if name not in given["cells"]:
        raise unknown("cell", name, given["cells"])
    own, defaults = given["cells"][name], given["defaults"]
    check_keys(own, f"cells.{name}", ["method"], list(defaults))
    cell: dict[str, Any] = defaults | own
    cell["options"] = defaults["options"] | own.get("options", {})
    cell["victims"] = given["victims"][cell["victims"]]
    return cell


def _stamp_of(cell: dict[str, Any]) -> Record:
    """All that decides a block's scores. The cell's last row does not."""
    modules = ["transfer_lib.pipeline.contest", *modules_of(cell["method"])]
    return {
        "cell": fingerprint(cell | {"rows": cell["rows"][0]}),
        "code": fingerprint(source_hashes(modules)),
    }


def _kept(folder: Path, stamp: Record, photos: int, keep: bool) -> Results | None:
    """The stored scores, if the cell can go on from them."""
    if not folder.exists():
        return None
    results = read_scores([folder])
    record = results.records[folder.name]
    blocks = record.get("blocks", [])
    fits = {each["cell"] for each in blocks} == {stamp["cell"]}
    fits &= record["data"]["count"] <= photos
    require(
        fits or not keep,
        f"{folder} holds no first rows of this cell as it now stands. Leave out --keep.",
    )
    current = all(each["code"] == stamp["code"] for each in blocks)
    return results if fits and (keep or current) else None


def _extended(earlier: Results | None, block: Results, photos: ImageSet, stamp: Record) -> Results:
    """The scores of `photos`, from those of their last block and of all before it."""
    ((name, record),) = block.records.items()
    own = stamp | {"photos": record["data"]["count"], "sha256": record["sha256"]}
    if earlier is None:
        return Results(block.outcomes, {name: record | {"blocks": [own]}})
    before = earlier.records[name]
    ours, theirs = (each["settings"] | each for each in (record, before))
    compared = {"steps", "step_size", "surrogates", "victims", *record["settings"]} & theirs.keys()
    changed = sorted(key for key in compared if ours[key] != theirs[key])
    require(
        not changed, f"The stored photos of {name} differ in {some(changed)}. Leave out --keep."
    )
    done = before["data"]["count"]
    whole = joined([(slice(0, done), before), (slice(done, len(photos)), record)])
    whole |= {"data": photos.describe(), "sha256": None, "blocks": [*before["blocks"], own]}
    later = block.outcomes.assign(image=block.outcomes["image"] + done)
    # Pairing needs the rows in the order that one run over all the photos gives.
    victims = pd.concat([earlier.outcomes, later]).groupby("victim", sort=False)
    outcomes = pd.concat([rows for _, rows in victims], ignore_index=True)
    # Alpha-2 relates every photo to every other, so that of the whole is unknown.
    return Results(outcomes.assign(alignment=float("nan")), {name: whole})


if __name__ == "__main__":
    run_stage(contest)
