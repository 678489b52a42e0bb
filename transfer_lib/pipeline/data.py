"""Stage: the clean images, exactly as they will be attacked."""

from pathlib import Path

from transfer_lib.core.errors import require
from transfer_lib.core.files import clear, read_json
from transfer_lib.data.folder import load_images
from transfer_lib.data.nips17 import nips17
from transfer_lib.data.quick import quick_photos
from transfer_lib.data.storage import save_images
from transfer_lib.pipeline.layout import Layout, run_stage


def data(profile: str) -> None:
    """Read or download a profile's photos, and store them at its size."""
    layout = Layout(profile)
    plan = read_json(layout.made(layout.artifacts / "plan" / "data.json"))
    source, count, size = plan["source"], plan["count"], plan["size"]
    if source == "quick":
        photos = quick_photos(size)
    elif source == "nips17":
        photos = nips17(count, size=size)
    else:
        photos = load_images(layout.root / Path(source).expanduser(), size=size)
    require(count <= len(photos), f"data.count is {count}, but {source} has {len(photos)} photos.")
    save_images(clear(layout.artifacts / "clean"), photos[:count])


if __name__ == "__main__":
    run_stage(data)
