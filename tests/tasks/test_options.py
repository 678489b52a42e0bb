"""An option takes effect, or is refused. What a training settled carries over to its attack."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import transfer_lib as tl
from benchmarks.task_cases import SYNONYMS, task_cases
from transfer_lib.checking import specimens
from transfer_lib.core.errors import StalledWarning


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("uea", {"eps": 4 / 255}),
        ("misrank", {"eps": 1.0, "norm": "l2"}),
        ("tsea", {"scale": 0.5}),
        ("word_rules", {"synonyms": SYNONYMS, "candidates": 1}),
    ],
)
def test_an_attack_takes_its_training_s_options(name, options):
    case = replace(task_cases()[name], settings={})
    record = case.attack(name, trained=case.train(name, **options)).record
    assert options.items() <= (record | record["settings"]).items()


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("seg_uap", {"eps": 32 / 255}, "This pattern is for"),
        ("tsea", {"on": "giraffe"}, "giraffe"),
        ("uea", {"feature_weight": 2}, "training alone"),
        ("tog", {"effect": "fabrication", "target": "sun"}, "no effect="),
        ("dynamic_scaling", {"target": 9}, "no class"),
        ("adv_attribute", {"step_size": 0.01}, "rate="),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(name, options, cause):
    with pytest.raises(tl.InputError, match=cause):
        task_cases()[name].attack(name, **options)


def test_a_training_that_counts_updates_refuses_steps():
    case = task_cases()["advpc"]
    with pytest.raises(tl.InputError, match="takes no steps"):
        tl.points.train("advpc", case.surrogate, case.data, steps=5)


def test_rules_are_white_box_for_the_model_that_they_were_mined_on():
    case = task_cases()["word_rules"]
    made = tl.text.attack("word_rules", case.models[1], case.data, trained=case.train("word_rules"))
    table = tl.text.evaluate(made, case.data, case.models[:2])
    assert table[table["measure"] == "fooled"]["white_box"].tolist() == [True, False]


def test_a_text_with_nothing_to_swap_is_pointed_out():
    case = task_cases()["pwws"]
    with pytest.warns(StalledWarning, match="No word had a candidate for 1,"):
        tl.text.attack("pwws", case.surrogate, ["a good film", "映画"], **case.settings)


def test_a_table_s_columns_are_read_by_position():
    table = pd.DataFrame({"text": ["a", "b"], "label": [0, 1], "id": ["x", "y"]}, index=[1, 0])
    data = tl.Examples(table["text"], table["label"], table["id"])
    assert (data.inputs[0], data.truths[0], data.ids[0]) == ("a", 0, "x")


def test_arrays_give_what_tensors_do():
    case = task_cases()["hag"]
    arrays = [np.flip(each.flip(0).numpy(), 0) for each in case.data.inputs]
    other = replace(case, data=replace(case.data, inputs=arrays))
    assert other.attack("hag").keys == case.attack("hag").keys


def test_a_slice_is_scored_only_against_its_own_inputs():
    case = task_cases()["tog"]
    made, others = case.attack("tog")[:2], replace(case.data[2:], ids=case.data.ids[:2])
    assert len(tl.detection.evaluate(made, case.data[:2], case.surrogate))
    with pytest.raises(tl.InputError, match="not made from these"):
        tl.detection.evaluate(made, others, case.surrogate)


def test_an_image_model_aims_each_clip_at_its_own_target():
    clips, model = task_cases()["tt"].data[:2], tl.load_model(specimens.resnet(0))
    options = {"steps": 2, "precision": "float32"}
    both = tl.video.attack("mi", model, clips, target=[1, 2], **options)
    alone = tl.video.attack("mi", model, clips[1:], target=2, **options)
    assert list(both.aims) == [1, 2]
    assert torch.isclose(both.inputs[1], alone.inputs[0]).float().mean() > 0.97
    with pytest.raises(tl.InputError, match="each frame alone"):
        tl.video.attack("mi", model, clips, norm="l2", eps=1.0)


def test_a_table_needs_no_labels_and_never_loses_the_end_of_a_text(tmp_path):
    path = tmp_path / "texts.csv"
    path.write_text('text\n"Good, on the whole"\nBad\n')
    assert list(tl.text.load(path).inputs) == ["Good, on the whole", "Bad"]
    for content, cause in [
        ("label,text\n1,Good, but dull\n", "more cells"),
        ("label,text\n0,Bad\n1,Good, but dull\n", "more cells|Expected 2"),
        ("text,lable\nGood,1\n", "no column label"),
    ]:
        path.write_text(content)
        with pytest.raises(tl.InputError, match=cause):
            tl.text.load(path)
