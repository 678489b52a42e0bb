"""What every method of survey section 5 keeps."""

import warnings
from dataclasses import replace

import pytest
import torch
from torch import nn

import transfer_lib as tl
from benchmarks.task_cases import task_cases
from transfer_lib.checking.watching import NOT_DETERMINISTIC, Operations, state_of

IDS = [each.id for each in tl.methods() if each.task]
STEPPED = [name for name in IDS if "no budget" not in tl.method(name).budget_rule]


@pytest.fixture(scope="module", params=IDS)
def run(request):
    """A method's name, its case, its trained weights as options, and its result in float32."""
    name, case = request.param, task_cases()[request.param]
    options = {"precision": "float32"}
    if case.training is not None:
        options["trained"] = case.train(name, **options)
    return name, case, options, case.attack(name, **options)


def test_it_changes_the_inputs_and_repeats_with_its_training(run):
    name, case, _, made = run
    modules = [each for each in case.models if isinstance(each, nn.Module)]
    before = state_of(modules)
    with torch.inference_mode(), Operations() as operations:
        again = case.attack(name, precision="float32")
    assert again.keys == made.keys != case.data.keys
    assert state_of(modules) == before
    assert not operations.names & NOT_DETERMINISTIC


def test_it_and_its_noise_stay_in_the_bound_and_on_the_grid(run):
    _, case, _, made = run
    eps, norm = made.record["eps"], made.record["norm"]
    for clean, *changed in zip(case.data.inputs, made.inputs, made.noise, strict=True):
        for each in changed:
            if isinstance(each, str):
                share = made.record["settings"]["share"]
                differing = sum(a != b for a, b in zip(clean.split(), each.split(), strict=True))
                assert differing <= max(share * len(clean.split()), 1)
                continue
            assert each.shape == clean.shape
            levels = {"speech": 2**15, "points": 0}.get(case.task.name, 255)
            assert torch.allclose(each * levels, (each * levels).round(), atol=1e-3)
            if norm == "snr":
                assert (each - clean).norm() <= eps * clean.norm() * 1.0001
            elif eps is not None:
                assert (each - clean).abs().max() <= eps + 1e-6


def test_an_input_s_result_does_not_depend_on_the_others(run):
    name, case, options, made = run
    alone = {"data": case.data[2:3]}
    if "latents" in case.settings:
        options = options | {"latents": case.settings["latents"][2:3]}
    if case.task.name in ("retrieval", "faces") and made.aims:
        options = options | {"target": [made.aims[2].image]}
    own, together = replace(case, **alone).attack(name, **options).inputs[0], made.inputs[2]
    if isinstance(own, str):
        assert own == together
    else:
        assert torch.isclose(own, together, atol=1e-4).float().mean() > 0.97


def test_it_is_scored_with_noise_and_white_box_marked(run):
    name, case, _, made = run
    table = case.task.evaluate(made, case.data, case.models[:2], **case.scoring)
    first = table[table["measure"] == table["measure"][0]]
    assert first[["clean", "noise", "attacked", "attacked_low"]].notna().all(axis=None)
    assert (first["attacked_low"] <= first["attacked"]).all()
    if not case.pool and name != "extract_transfer":  # those attack some of a pool, or a copy
        assert first["white_box"].tolist() == [True, False]


def test_its_weights_survive_a_file_and_are_needed(run, tmp_path):
    name, case, options, made = run
    if case.training is None:
        with pytest.raises(tl.InputError, match="nothing to train"):
            case.train(name)
        return
    options["trained"].save(tmp_path / "weights")
    assert case.attack(name, **options | {"trained": tmp_path / "weights"}).keys == made.keys
    if name != "topic_attack":
        with pytest.raises(tl.InputError, match=f"tl.{case.task.name}.train"):
            case.attack(name, trained=None)


def test_it_runs_in_bfloat16(run):
    name, case, *_ = run
    assert case.attack(name, precision="bfloat16").keys != case.data.keys


@pytest.mark.parametrize("name", STEPPED)
def test_a_budget_is_kept_and_mostly_spent(name):
    case = task_cases()[name]
    trained = {} if case.training is None else {"trained": case.train(name)}
    free = replace(case, settings={k: v for k, v in case.settings.items() if k != "steps"})
    assert 8 <= free.attack(name, budget=12, **trained).record["passes"] <= 12


@pytest.mark.parametrize("name", IDS)
def test_the_call_for_classifiers_names_the_right_one(name):
    with pytest.raises(tl.InputError, match=f"tl.{tl.method(name).task}"):
        tl.attack(name, nn.Flatten(), torch.zeros(1, 3, 2, 2))


@pytest.mark.parametrize("host", ["tog", "dynamic_scaling", "hag", "tt", "advpc", "asr_pgd"])
def test_any_other_method_joins_or_is_refused_with_a_reason(host):
    case, joined = task_cases()[host], set()
    trained = {"trained": case.train(host)} if case.training is not None else {}
    small = replace(case, data=case.data[:1], settings=case.settings | {"steps": 1})
    for method in tl.methods():
        if not (method.own_call or method.training or method.task):
            counts = (
                {key: low for key, _, low in (method + tl.Schedule()).sample_counts()}
                if method.id not in ("noise", "fgsm")
                else {}
            )
            try:
                with warnings.catch_warnings(action="ignore"):
                    small.attack(f"{host}+{method.id}", precision="float32", **trained, **counts)
                joined.add(method.id)
            except tl.InputError:
                continue
    assert joined >= {"mi", "ni", "pgd", *(["dim", "tim", "sim"] * case.task.form.pictorial)}
    assert case.task.classifies or not joined & {"logit", "mig", "admix"}
