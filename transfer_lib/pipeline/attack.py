"""Stage: one attack's adversarial images."""

from transfer_lib.core.files import clear, read_json
from transfer_lib.core.fingerprint import fingerprint
from transfer_lib.data.storage import read_stored
from transfer_lib.pipeline.layout import Layout, run_stage
from transfer_lib.pipeline.planned import clean_photos, planned_job, read_plan
from transfer_lib.runs.folder import RunFolder
from transfer_lib.runs.runner import Runner


def attack(profile: str, name: str) -> None:
    """Run one planned attack, with whatever its train stage prepared."""
    layout = Layout(profile)
    plan, target = read_plan(layout, "attacks", name), None
    if plan["trained"]:
        prepared = layout.made(layout.artifacts / "trained" / name)
        target = read_json(prepared / "targets.json")
        if (prepared / "weights.safetensors").exists():
            plan["settings"]["trained"] = prepared / "weights.safetensors"
        if (prepared / "guides").exists():
            plan["settings"]["guides"] = read_stored(prepared / "guides")
    run, work = RunFolder(layout.artifacts), layout.artifacts / "work" / name
    clear(run.adversarial_folder(name))
    # A killed stage keeps its finished shards, unless the library has been edited since.
    code = fingerprint(plan["sources"], read_json(layout.artifacts / "plan/code/attack.json"))
    job = planned_job(plan, clean_photos(layout, plan["count"]), target)
    Runner(run, work=work / code[:16]).attack({name: job})
    clear(work)


if __name__ == "__main__":
    run_stage(attack)
