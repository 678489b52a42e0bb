"""Stage: the clean images, exactly as they will be attacked."""

from transfer_lib.core.files import clear, read_json
from transfer_lib.data.storage import save_images
from transfer_lib.pipeline.layout import Layout, run_stage
from transfer_lib.pipeline.photos import planned_photos


def data(profile: str) -> None:
    """Read or download a profile's photos, and store them at its size."""
    layout = Layout(profile)
    plan = read_json(layout.made(layout.artifacts / "plan" / "data.json"))
    photos = planned_photos(plan, layout.root, "data")
    save_images(clear(layout.artifacts / "clean"), photos)


if __name__ == "__main__":
    run_stage(data)
