import timm
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

import transfer_lib as tl
from tests import tiny
from tests.models.test_loading import saved_vit
from transfer_lib.auditing import photos, surrogates
from transfer_lib.data.imageset import as_image_set
from transfer_lib.evaluation.judge import Judge
from transfer_lib.models.loading import load_backbone

IMAGES = tiny.images(12, (8, 8))


@given(st.lists(st.integers(0, 11), max_size=20), st.integers(0, 9), st.randoms())
def test_the_split_keeps_copies_together_and_ignores_the_order(copies, seed, random):
    def parts(rows):
        data = as_image_set(IMAGES[rows], torch.tensor(rows) % 2)
        return [{rows[int(name)] for name in each.ids} for each in photos.split(data, seed)]

    rows = [*range(12), *copies]
    fitted, audited = parts(rows)
    assert (len(fitted), len(audited), fitted & audited) == (4, 8, set())
    assert parts(random.sample(rows, len(rows))) == [fitted, audited]


def test_a_fitted_head_is_ridge_regression(monkeypatch):
    monkeypatch.setattr("transfer_lib.evaluation.judge._ROWS_AT_ONCE", 5)
    data = as_image_set(IMAGES, torch.arange(12) % 3)
    fitted = surrogates.with_fitted_head(tl.load_model(tiny.colour_reader()), data, 3, Judge())
    features, wanted = IMAGES.mean((2, 3)), torch.eye(3)[data.labels]
    centred = features - features.mean(0)
    kernel = centred @ centred.T
    dual = torch.linalg.solve(kernel + kernel.trace() / 24 * torch.eye(12), wanted)
    expected = 10 * (kernel @ dual)
    torch.testing.assert_close(tl.predict(fitted, IMAGES), expected, atol=1e-3, rtol=0)


def test_a_hugging_face_backbone_needs_no_head(tmp_path):
    saved_vit(tmp_path, transformers.ViTModel)
    data = as_image_set(tiny.images(6), torch.arange(6) % 3)
    fitted = surrogates.with_fitted_head(load_backbone(tmp_path), data, 3, Judge())
    assert surrogates.accuracy(fitted, data, Judge()) == 1


def test_the_model_s_own_architecture_is_never_another_backbone(monkeypatch):
    names = ("resnet18.a1_in1k", "efficientnet_b0.ra_in1k", "inception_v3.tv_in1k")
    monkeypatch.setattr(surrogates, "PUBLIC", [names[:2], names[2:]])
    own = tl.load_model(timm.create_model("resnet18", num_classes=12))
    assert [each.name for each in surrogates.other_backbones([own])] == list(names[1:])


def test_kinship_tells_a_fine_tuned_model_from_a_stranger():
    tuned = tiny.resnet()
    for weight in tuned.parameters():
        weight.data += 0.1 * weight.std() * weight.data.flip(0).sign()
    origin, stranger, other = map(tl.load_model, (tiny.resnet(), tiny.resnet(1), tiny.vit()))
    assert surrogates.kinship(tl.load_model(tuned), origin) > 0.9
    assert abs(surrogates.kinship(stranger, origin)) < 0.1
    assert surrogates.kinship(other, origin) == 0
