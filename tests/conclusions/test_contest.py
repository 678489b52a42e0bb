import pytest

import transfer_lib as tl
from tests import tiny
from transfer_lib.conclusions.contest import against_first
from transfer_lib.runs.folder import RunFolder


def test_a_shorter_cell_is_paired_with_the_same_photos_of_a_longer_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dvc.yaml").touch()
    images, victim = tiny.images(12), tiny.resnet(1)
    labels = tiny.answers(victim, images)
    for name, rows in {"long": slice(12), "short": slice(5), "other": slice(5, 10)}.items():
        given = {"labels": labels[rows], "check_labels": False}
        made = tl.attack("noise", tiny.resnet(), images[rows], eps=32 / 255, **given)
        scores = tl.score({name: made}, images[rows], victim, **given)
        RunFolder(tmp_path / "reports/contest").store_scores(scores)
    lines = against_first({"long": "Long", "short": "Short"}).splitlines()[2:]
    long, short = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    assert (long[:2], short[:2], long[3]) == (["Long", "12"], ["Short", "5"], "")
    assert short[3].startswith("+0 (")
    with pytest.raises(tl.InputError, match="different images"):
        against_first({"long": "Long", "other": "Other"})
