import pandas as pd
import pytest

import transfer_lib as tl
from tests import tiny
from tests.pipeline.project import Project
from transfer_lib.data.imageset import as_image_set
from transfer_lib.pipeline import contest as stage
from transfer_lib.runs.folder import RunFolder

CELLS = """\
defaults:
  surrogates: ["local-dir:first"]
  victims: all
  rows: [2, {last}]
  targeted: {targeted}
  options: {{eps: 8/255, budget: 3, seed: 1}}
victims: {{all: ["local-dir:first", "local-dir:second"]}}
cells:
  light: {{method: dim+mi, options: {{decay: {decay}}}}}
"""


class Contest:
    """A project whose contest has small photos, in blocks of two. `attacked` lists their ids."""

    def __init__(self, root, monkeypatch):
        self.root, self.attacked, self.most = Project(root).create().root, [], None
        monkeypatch.chdir(self.root)
        images = tl.load_images("photos")
        labels = tl.predict("local-dir:first", images).argmax(1)
        self.photos = tl.ImageSet(images.ids, images.load, labels, (labels + 1) % 10)
        monkeypatch.setattr(stage, "nips17", lambda count: self.photos[:count])
        monkeypatch.setattr(stage, "BLOCK", 2)
        monkeypatch.setattr(stage, "attack", self._attack)

    def _attack(self, method, surrogates, photos, **options):
        if len(self.attacked) == self.most:
            raise KeyboardInterrupt
        self.attacked += photos.ids
        return tl.attack(method, surrogates, photos, **options)

    def run(self, last=6, decay=0.5, most=None, keep=False, targeted=True):
        self.attacked, self.most = [], most
        cells = CELLS.format(last=last, decay=decay, targeted=str(targeted).lower())
        (self.root / "stages/contest/cells.yaml").write_text(cells)
        stage.contest("light", keep)
        return self.stored()

    def stored(self):
        return RunFolder(self.root / "reports/contest").results()


@pytest.fixture
def contest(tmp_path, monkeypatch):
    return Contest(tmp_path / "project", monkeypatch)


def test_a_cell_makes_the_bytes_of_a_direct_attack_with_its_rows_and_options(contest):
    for decay in (0.5, 0.0):
        record = contest.run(last=3, decay=decay, targeted=False).records["light"]
        options = {"eps": 8 / 255, "budget": 3, "seed": 1, "decay": decay}
        expected = tl.attack("dim+mi", "local-dir:first", contest.photos[1:3], **options)
        assert record["settings"]["decay"] == decay
        assert record["sha256"] == as_image_set(expected).sha256


def test_a_killed_cell_goes_on_to_the_scores_of_one_whole_run(contest):
    with pytest.raises(KeyboardInterrupt):
        contest.run(most=2)
    assert contest.stored().means()["images"].item() == 2
    results, photos = contest.run(), contest.photos[1:6]
    assert contest.attacked == list(photos.ids[2:])

    options = {"eps": 8 / 255, "budget": 3, "seed": 1, "decay": 0.5, "target": photos.targets}
    made = tl.attack("dim+mi", "local-dir:first", photos, **options)
    victims = ["local-dir:first", "local-dir:second"]
    whole = tl.score({"light": made}, photos, victims, check_labels=False)
    expected = whole.outcomes.assign(alignment=float("nan"))
    pd.testing.assert_frame_equal(results.outcomes, expected, check_dtype=False, atol=0.02)
    for key in ("data", "target", "settings", "passes", "device", "seed"):
        assert results.records["light"][key] == whole.records["light"][key]


def test_more_rows_extend_a_cell_and_any_other_edit_starts_it_anew(contest):
    contest.run(last=4)
    contest.run(last=6)
    assert contest.attacked == list(contest.photos.ids[4:6])
    assert contest.run(last=6, decay=0).records["light"]["settings"]["decay"] == 0
    assert len(contest.attacked) == 5
    assert contest.run(last=3, decay=0).means()["images"].item() == 2


def test_scores_from_other_code_are_kept_only_on_request(contest, monkeypatch):
    contest.run(last=3)
    real, edited = stage.source_hashes, "attacks/inputs/dim.py"

    def after_an_edit(modules):
        return {
            path: "edited" if path.endswith(edited) else text
            for path, text in real(modules).items()
        }

    monkeypatch.setattr(stage, "source_hashes", after_an_edit)
    blocks = contest.run(last=5, keep=True).records["light"]["blocks"]
    assert (len(contest.attacked), len({each["code"] for each in blocks})) == (2, 2)
    with pytest.raises(tl.InputError, match="Leave out --keep"):
        contest.run(last=5, decay=0, keep=True)
    assert contest.stored().means()["images"].item() == 4
    contest.run(last=5)
    assert len(contest.attacked) == 4


def test_scores_from_another_default_are_never_joined(contest):
    contest.run(last=3)
    path = contest.root / "reports/contest/scores/light/record.json"
    path.write_text(path.read_text().replace('"probability": 0.5', '"probability": 0.6'))
    with pytest.raises(tl.InputError, match="differ in probability"):
        contest.run(last=5, keep=True)
    assert contest.stored().means()["images"].item() == 2


def test_a_finished_cell_loads_no_model(contest, monkeypatch):
    before = contest.run(last=3).records
    monkeypatch.delattr(stage, "load_models")
    assert contest.run(last=3).records == before


def test_labels_are_checked_on_all_of_a_cell_s_photos_though_each_block_is_too_small(contest):
    images = tiny.images(17)
    wrong = (tl.predict("local-dir:first", images).argmax(1) + 1) % 10
    contest.photos = as_image_set(images, wrong)
    with pytest.raises(tl.InputError, match="near chance"):
        contest.run(last=17, targeted=False)
    assert contest.attacked == []
