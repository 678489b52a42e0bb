import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import transfer_lib as tl
from tests import tiny
from transfer_lib.data.imageset import as_image_set
from transfer_lib.engine.request import Request
from transfer_lib.evaluation.judge import Judge
from transfer_lib.registry import recipe_for
from transfer_lib.runs.folder import RunFolder, folder_name
from transfer_lib.runs.jobs import Job
from transfer_lib.runs.runner import Runner

MODEL = tl.load_model(tiny.resnet())
IMAGES = tiny.images(300)
DATA = as_image_set(IMAGES, tiny.answers(MODEL, IMAGES))


def test_shards_join_to_the_images_and_record_of_one_call(tmp_path):
    target, options = (DATA.labels[:130] + 1) % 10, {"steps": 2, "precision": "float32"}
    job = Job(recipe_for("dim+mi"), Request(**options), [MODEL], DATA[:130], target)
    made = Runner(RunFolder(tmp_path)).attack({"one": job})["one"]
    whole = tl.attack("dim+mi", MODEL, DATA[:130], target=target, **options)
    assert torch.equal(made.images, whole)
    assert tl.record_of(made) == tl.record_of(whole)


def test_a_stall_in_a_later_shard_keeps_its_row(tmp_path):
    images = tiny.images(70).clamp_min(1 / 255)
    images[66] = 0
    blind_to_black = tl.load_model(torch.nn.Sequential(torch.nn.ReLU(), tiny.linear()))
    job = Job(recipe_for("fgsm"), Request(), [blind_to_black], as_image_set(images))
    with pytest.warns(tl.StalledWarning, match=r"1 of 70 images \(66\)"):
        Runner(RunFolder(tmp_path)).attack({"one": job})


def test_scores_from_stored_pieces_are_those_from_memory(tmp_path, monkeypatch):
    made, victims = tl.attack("fgsm", MODEL, DATA), [tiny.resnet(1), MODEL]
    options = {"check_labels": False}
    stored = tl.score(made, DATA, victims, judge=Runner(RunFolder(tmp_path)), **options)
    monkeypatch.setattr("transfer_lib.evaluation.judge._ROWS_AT_ONCE", 1000)
    direct = tl.score(made, DATA, victims, judge=Judge(), **options)
    assert stored.records == direct.records
    assert stored.outcomes.round(9).equals(direct.outcomes.round(9))
    alpha2 = tl.alphas("fgsm", MODEL, victims[0], DATA, **options)["alpha2"].item()
    assert stored.table()["alpha2"][0] == pytest.approx(alpha2)


@given(st.lists(st.text(), max_size=5))
def test_no_text_leads_a_folder_s_name_elsewhere(words):
    name = folder_name(*words, key=words)
    assert name.isascii()
    assert not name.startswith((".", "-"))
    assert not set(name) & set("/\\:\0")
    assert len(name) < 255
