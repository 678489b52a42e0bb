import pytest
import timm
import torch
import transformers
from torch import nn

import transfer_lib as tl
from tests import tiny
from tests.attacks.by_hand import IMAGES, attack


@pytest.mark.parametrize(
    ("name", "size", "mean"),
    [
        ("resnet18.a1_in1k", 224, 0.485),
        ("inception_v3.tv_in1k", 299, 0.5),
        ("vit_small_patch16_224.augreg_in21k_ft_in1k", 224, 0.5),
        ("microsoft/resnet-50", 224, 0.485),
    ],
)
def test_a_named_model_is_pretrained_and_brings_its_preprocessing(name, size, mean):
    model, data = tl.load_model(name), tl.quick_photos()[:8]
    assert (model.name, model.size, model.identity()["mean"][0]) == (name, (size, size), mean)
    assert (tl.predict(model, data).argmax(1) == data.labels).sum() >= 6


def test_a_failed_download_is_an_error_and_never_random_weights(monkeypatch):
    def offline(*_, **__):
        raise ConnectionError("no route")

    monkeypatch.setattr(timm.models._hub, "hf_hub_download", offline)
    with pytest.raises(tl.InputError, match=r"no route\n.*connection"):
        tl.load_model("resnet18.a1_in1k")


@pytest.mark.parametrize("name", ["resnet_18", "resnet18.no_such_tag", "test_mambaout"])
def test_a_name_without_weights_is_an_error(name):
    with pytest.raises(tl.InputError, match="Cannot load the pretrained model"):
        tl.load_model(name)


def saved_vit(folder, kind):
    config = transformers.ViTConfig(
        hidden_size=16, num_hidden_layers=3, num_attention_heads=2, intermediate_size=16,
        image_size=32, patch_size=8, num_labels=tiny.CLASSES, initializer_range=0.3,
    )  # fmt: skip
    with tiny.seeded(0):
        network = kind(config).eval()
    network.save_pretrained(folder)
    transformers.ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(folder)
    return network


def test_a_hugging_face_folder_loads_and_takes_edits_and_taps(tmp_path):
    network = saved_vit(tmp_path, transformers.ViTForImageClassification)
    model = tl.load_model(tmp_path)
    expected = network(2 * IMAGES - 1).logits
    torch.testing.assert_close(tl.predict(model, IMAGES), expected, atol=1e-4, rtol=0)
    for name in ("sgm", "fia"):
        assert tiny.agreement(attack(name, model, steps=1), attack("fgsm", model)) < 0.98


def test_a_checkpoint_without_a_trained_head_is_refused(tmp_path):
    saved_vit(tmp_path, transformers.ViTModel)
    with pytest.raises(tl.InputError, match="would be random"):
        tl.load_model(tmp_path)


def test_a_module_gets_the_normalisation_and_size_that_it_is_given():
    network = tiny.linear()
    model = tl.load_model(network, mean=[0.1, 0.2, 0.3], std=0.5, size=32)
    grey = torch.full((1, 3, 50, 70), 0.6)
    inputs = torch.tensor([1.0, 0.8, 0.6]).view(1, 3, 1, 1).expand(1, 3, 32, 32)
    torch.testing.assert_close(tl.predict(model, grey), network(inputs))


@pytest.mark.parametrize(
    ("load", "hint"),
    [
        (lambda: tl.load_model(tiny.linear(), mean=[124, 116, 104]), "by 255"),
        (lambda: tl.load_model(tiny.linear(), std=0), "positive"),
        (lambda: tl.load_model(lambda images: images), "torch.nn.Module"),
        (lambda: tl.predict(tiny.linear(), tiny.images(1, (8, 8))), "give size="),
        (lambda: tl.predict(nn.Conv2d(3, 3, 1), IMAGES), "not logits"),
    ],
)
def test_a_model_that_cannot_work_says_why(load, hint):
    with pytest.raises(tl.InputError, match=hint):
        load()


def test_each_kind_of_wrong_label_space_gets_its_own_fix():
    model, data = tl.load_model("resnet18.a1_in1k"), tl.quick_photos()[:8]
    with_background = nn.Sequential(model, nn.ConstantPad1d((1, 0), -9))
    twelve = tl.ImageSet(data.ids, data.read, torch.arange(8), classes=tuple("abcdefghijkl"))
    for arguments, hint in [
        ((model, data, data.labels + 1), "count from 1"),
        ((model, data[:2], data.labels[:2] + 1), "count from 1"),
        ((with_background, data), "background class"),
        ((model, twelve), "12 classes, but .* 1000 outputs"),
        ((model, data, torch.arange(8)), "near chance"),
    ]:
        with pytest.raises(tl.InputError, match=hint):
            tl.attack("mi", *arguments)
