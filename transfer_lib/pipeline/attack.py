"""Stage: one attack's adversarial images."""

from transfer_lib.core.files import clear, read_json
from transfer_lib.data.storage import read_stored
from transfer_lib.pipeline.layout import Layout, run_stage
from transfer_lib.pipeline.planned import clean_photos, read_plan, store_attack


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
    folder = clear(layout.artifacts / "adversarial" / name)
    store_attack(plan, clean_photos(layout, plan["count"]), folder, target)


if __name__ == "__main__":
    run_stage(attack)
