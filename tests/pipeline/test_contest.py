import pytest

import transfer_lib as tl
from tests.pipeline.project import Project
from transfer_lib.data.imageset import as_image_set
from transfer_lib.pipeline import contest as stage
from transfer_lib.runs.folder import RunFolder

CELLS = """\
defaults:
  surrogates: ["local-dir:first"]
  victims: all
  rows: [3, 6]
  targeted: false
  options: {eps: 8/255, budget: 3, seed: 1}
victims: {all: ["local-dir:first"]}
cells:
  light: {method: mi, options: {decay: %s}}
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    made = Project(tmp_path / "project").create()
    monkeypatch.chdir(made.root)
    return made


def test_a_cell_runs_its_rows_and_options_and_an_edit_runs_it_anew(project, monkeypatch):
    images = tl.load_images("photos")
    labels = tl.predict("local-dir:first", images).argmax(1)
    photos = tl.ImageSet(images.ids, images.load, labels)
    monkeypatch.setattr(stage, "nips17", lambda count: photos[:count])
    for decay in (0.5, 0.0):
        (project.root / "stages/contest/cells.yaml").write_text(CELLS % decay)
        stage.contest("light")
        options = {"eps": 8 / 255, "budget": 3, "seed": 1, "decay": decay}
        expected = tl.attack("mi", "local-dir:first", photos[2:], **options)
        record = RunFolder(project.root / "reports/contest").results().records["light"]
        assert record["settings"]["decay"] == decay
        assert record["sha256"] == as_image_set(expected).sha256
