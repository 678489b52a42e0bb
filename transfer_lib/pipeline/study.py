"""Stage: one study of survey section 5, with the training of its small models."""

from importlib import import_module

import pandas as pd

from transfer_lib.core.errors import require
from transfer_lib.core.files import clear
from transfer_lib.core.runtime import choose_device, isolated
from transfer_lib.data.imageset import ImageSet
from transfer_lib.engine.recipe import as_recipe
from transfer_lib.evaluation.findings import Findings
from transfer_lib.pipeline.layout import Layout, run_stage
from transfer_lib.pipeline.photos import planned_photos
from transfer_lib.pipeline.planned import clean_photos, plan_record, read_plan
from transfer_lib.pipeline.sets import SETS_VARIABLE, sets_folder
from transfer_lib.studies._lab import Lab


def study(profile: str, name: str) -> None:
    """Run studies/<name>.py with the profile's data and settings."""
    layout = Layout(profile)
    plan = read_plan(layout, "studies", name)
    default = import_module(f"transfer_lib.studies.{name}").STUDY
    (run,) = as_recipe(default).configure(plan["settings"]).every(type(default))
    sets, photos = sets_folder(plan["sets"], layout.root), clean_photos(layout, None)
    require(
        sets is None or sets.is_dir(),
        f"{sets} is missing. Put there what docs/studies.md lists, or set {SETS_VARIABLE}.",
    )

    def other_photos(count: int) -> ImageSet:
        data = plan["training"] | {"count": count}
        data["source"] = "assorted" if data["source"] == "samples" else data["source"]
        found = planned_photos(data, layout.root, f"studies.{name}")
        shared = {*found.digests} & {*photos.digests}
        require(not shared, f"{len(shared)} training photos are also reported on.")
        return found

    lab = Lab(photos, other_photos, sets, **plan["options"])
    with isolated(choose_device(), lab.seed):
        run(lab)
    record = plan_record(plan)
    record |= {"notes": lab.notes, "attacks": lab.records}
    # Nothing but the photos that ship in packages may be committed as a picture.
    exhibits = lab.exhibits if plan["shown"] else {}
    findings = Findings(pd.concat(lab.tables, ignore_index=True), record, exhibits)
    findings.save(clear(layout.reports / "studies" / name))


if __name__ == "__main__":
    run_stage(study)
