from pathlib import Path

import pytest
import torch

import transfer_lib as tl
from tests import tiny
from tests.attacks.by_hand import PLAIN, attack
from transfer_lib.checking.cases import PHOTOS, brief_training, case, training_settings

every_training = pytest.mark.parametrize(
    "name", [each.id for each in tl.methods() if each.training and not (each.task or each.own_call)]
)


@every_training
def test_training_repeats_follows_its_seed_and_counts_its_cost(name):
    method, model = tl.method(name), case(name).models[0]
    settings = training_settings(method)
    again, other = (tl.train(name, model, PHOTOS, seed=n, **settings, **PLAIN) for n in (0, 1))
    assert brief_training(method, model).sha256 == again.sha256 != other.sha256
    assert again.record["passes"] >= len(PHOTOS) / 2
    assert not again.record["as_published"]


@every_training
def test_saved_weights_give_the_same_attack_with_the_training_cost_apart(name, tmp_path):
    job = case(name)
    trained = brief_training(tl.method(name), job.models[0])
    trained.save(tmp_path / "weights.safetensors")
    adversarial = job.run(trained=tmp_path / "weights.safetensors")
    assert torch.equal(adversarial, job.run())
    assert tl.record_of(adversarial)["settings"]["trained"]["sha256"] == trained.sha256
    row = tl.evaluate(adversarial, job.images, job.models[0]).iloc[0]
    assert row["training_passes"] == trained.record["passes"]
    with pytest.raises(tl.InputError, match=rf"tl\.train\('{name}'"):
        job.run(trained=None)


def test_a_training_in_bfloat16_sees_its_own_updates():
    def fall(precision):
        options = PLAIN | {"precision": precision, "epochs": 20, "rate": 0.002}
        losses = tl.train("lgv", tiny.linear(), PHOTOS, **options).record["losses"]
        return losses[0] - losses[-1]

    assert fall("bfloat16") > 0.9 * fall("float32") > 0.1


def test_weights_stored_by_release_0_1_open_whole():
    trained = tl.Trained.load(Path(__file__).with_name("rhp-0.1.0.safetensors"))
    assert trained.record["versions"]["transfer-lib"] == "0.1.0"
    assert trained.curves["loss"] == trained.record["losses"] != []
    assert not torch.equal(attack("rhp", tiny.resnet(), trained=trained), tiny.images())


def test_weights_for_another_method_or_model_are_refused():
    trained = brief_training(tl.method("lgv"), tiny.resnet())
    with pytest.raises(tl.InputError, match="trained for lgv, not bayes"):
        attack("bayes", tiny.resnet(), trained=trained)
    with pytest.raises(tl.InputError, match="belong to the ResNet"):
        attack("lgv", tiny.resnet(1), trained=trained)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[:-8], "Cannot read"),
        (lambda data: data[:-2] + b"\x01\x02", "damaged"),
        (lambda data: data.replace(b'seed\\": 0', b'seed\\": 1'), "damaged"),
        (lambda data: data.replace(b'format\\": 1', b'format\\": 2'), "Upgrade"),
    ],
)
def test_a_spoilt_file_names_the_cause_and_none_is_overwritten(tmp_path, spoil, cause):
    trained, path = brief_training(tl.method("rhp"), tiny.resnet()), tmp_path / "weights"
    trained.save(path)
    with pytest.raises(tl.InputError, match="exists already"):
        trained.save(path)
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(tl.InputError, match=cause):
        tl.Trained.load(path)


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("mi", {}, "nothing to train"),
        ("lgv", {"epoch": 1}, "Did you mean 'epochs'"),
        ("lgv", {"rate": 1e30, "epochs": 3}, "diverged"),
    ],
)
def test_training_that_cannot_work_says_why(name, settings, cause):
    with pytest.raises(tl.InputError, match=cause):
        tl.train(name, tiny.resnet(), PHOTOS, **settings, **PLAIN)


def test_swapping_weights_leaves_a_named_model_s_later_attacks_alone():
    model, photos = tl.load_model("resnet18.a1_in1k"), tl.quick_photos(64)[:2].images
    before = tl.attack("fgsm", model, photos)
    tl.attack("lgv", model, photos, steps=1, trained=tl.train("lgv", model, photos, epochs=1))
    assert torch.equal(tl.attack("fgsm", model, photos), before)
