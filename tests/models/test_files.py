"""Models as people keep them: weights, torch.export and ONNX files, and factories."""

import io
import json
import pickle
import zipfile
from pathlib import Path

import pytest
import timm
import torch
from safetensors.torch import save_file

import transfer_lib as tl
from tests import tiny

IMAGES = tiny.images(5)


class Touch:
    """Unpickling this creates a file."""

    def __reduce__(self):
        return Path.touch, (Path("touched").absolute(),)


def fine_tuned(name="test_resnet", **options):
    with tiny.seeded(0):
        return timm.create_model(name, num_classes=12, **options).eval()


@pytest.mark.parametrize(
    "save",
    [
        lambda state, path: save_file(state, path.with_suffix(".safetensors")),
        torch.save,
        lambda state, path: torch.save({"model_state_dict": state, "epoch": 3}, path),
        lambda s, path: torch.save({"state_dict": {f"net.{k}": v for k, v in s.items()}}, path),
        lambda state, path: torch.save({f"module.{k}": v for k, v in state.items()}, path),
    ],
)
def test_a_timm_name_takes_weights_with_their_own_classes(tmp_path, save):
    network = fine_tuned()
    save(network.state_dict(), tmp_path / "best.pt")
    (path,) = tmp_path.iterdir()
    model = tl.load_model("test_resnet", weights=path, size=32, mean=0.0, std=1.0)
    torch.testing.assert_close(tl.predict(model, IMAGES), network(IMAGES))
    assert model.backbone == "test_resnet.r160_in1k"


def test_a_vit_s_weights_need_the_size_that_it_was_trained_at(tmp_path):
    torch.save(fine_tuned("test_vit", img_size=48).state_dict(), path := tmp_path / "vit.pt")
    assert tl.predict(tl.load_model("test_vit", weights=path, size=48), IMAGES).shape == (5, 12)
    with pytest.raises(tl.InputError, match=r"pos_embed.*size that it was trained at"):
        tl.load_model("test_vit", weights=path)
    with pytest.raises(tl.InputError, match="not a test_resnet"):
        tl.load_model("test_resnet", weights=path)
    with pytest.raises(tl.InputError, match="without an architecture"):
        tl.load_model(path)


def test_weights_are_never_unpickled_as_code(desk):
    torch.save({"fc.weight": Touch()}, "weights.pt")
    with pytest.raises(tl.InputError, match="pickled objects are never loaded"):
        tl.load_model("test_resnet", weights="weights.pt")
    assert not Path("touched").exists()


def exported(network, dynamic=False):
    shapes = ({0: torch.export.Dim.AUTO},) if dynamic else None
    torch.export.save(torch.export.export(network, (IMAGES[:2],), dynamic_shapes=shapes), "net.pt2")
    return Path("net.pt2")


@pytest.mark.parametrize("dynamic", [False, True])
def test_an_exported_program_is_a_victim_and_a_surrogate_for_any_batch(desk, dynamic):
    network = tiny.resnet()
    model = pickle.loads(pickle.dumps(tl.load_model(exported(network, dynamic))))
    assert model.size == (32, 32)
    torch.testing.assert_close(tl.predict(model, IMAGES), network(IMAGES), atol=1e-4, rtol=0)
    ours, theirs = (
        tl.attack("fgsm", each, IMAGES, precision="float32") for each in (model, network)
    )
    assert tiny.agreement(ours, theirs) > 0.99


def test_an_exported_program_follows_its_images_to_another_device(desk):
    class Shifted(torch.nn.Module):
        def forward(self, images):
            return images.mean((2, 3)) + torch.arange(3, device=images.device)

    assert tl.load_model(exported(Shifted())).to("meta")(IMAGES.to("meta")).is_meta


def test_an_export_in_training_mode_is_refused(desk):
    with pytest.raises(tl.InputError, match="training mode"):
        tl.load_model(exported(fine_tuned().train()))


def test_no_entry_of_an_export_is_unpickled(desk):
    def rewritten(change):
        with zipfile.ZipFile(path) as old, zipfile.ZipFile("odd.pt2", "w") as new:
            for name in old.namelist():
                new.writestr(name, change(name, old.read(name)))
        return "odd.pt2"

    def as_pickled(name, content):
        if name.endswith("weights_config.json"):
            config = json.loads(content)
            config["config"]["1.weight"]["use_pickle"] = True
            return json.dumps(config)
        return trap.getvalue() if "weight_" in name else content

    path, trap = exported(tiny.linear()), io.BytesIO()
    torch.save((Touch(),), trap)
    tl.load_model(rewritten(lambda name, old: trap.getvalue() if "sample_inputs" in name else old))
    with pytest.raises(tl.InputError, match="pickled objects"):
        tl.load_model(rewritten(as_pickled))
    assert not Path("touched").exists()


class ChannelsLast(torch.nn.Module):
    def forward(self, images):
        return images.permute(0, 3, 1, 2)


@pytest.mark.parametrize("channels_last", [False, True])
def test_an_onnx_file_is_a_victim_only_and_is_known_as_a_copy(desk, channels_last):
    network = tiny.smooth()
    whole = torch.nn.Sequential(*[ChannelsLast()] * channels_last, network).eval()
    example = IMAGES[:2].permute(0, 2, 3, 1).contiguous() if channels_last else IMAGES[:2]
    torch.onnx.export(whole, (example,), "net.onnx", verbose=False)
    model = pickle.loads(pickle.dumps(tl.load_model("net.onnx")))
    torch.testing.assert_close(tl.predict(model, IMAGES), network(IMAGES), atol=1e-4, rtol=0)
    table = tl.evaluate(tl.attack("mi", network, IMAGES), IMAGES, [model, tiny.smooth(1)])
    assert table["white_box"].tolist() == [True, False]
    with pytest.raises(tl.InputError, match="no gradient"):
        tl.attack("mi", model, IMAGES)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("nets.py:built", "no function called built"),
        ("absent.package:build", "Cannot import absent.package"),
        ("torch:get_num_threads", "returns int"),
        ("mine.onnx", "Cannot read the model"),
        ("mine.pt2", "Cannot read the model"),
    ],
)
def test_a_wrong_source_says_why(desk, source, cause):
    Path("mine.pt2").write_text("text")
    with pytest.raises(tl.InputError, match=cause):
        tl.load_model(source)


def test_a_factory_is_found_in_the_working_directory(desk):
    Path("shop").mkdir()
    Path("nets.py").rename("shop/models.py")
    model = tl.load_model("shop.models:build", weights="a.safetensors")
    data = tl.load_images("photos")
    assert torch.equal(tl.predict(model, data).argmax(1), data.labels)
