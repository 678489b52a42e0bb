import os

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import transfer_lib as tl
from tests import tiny
from tests.attacks.by_hand import MODEL, attack

TABLE = "filename,label\na.png,3\nb.png,0\n"


def write_images(folder, *names, size=(8, 8)):
    pixels = tiny.images(len(names), size)
    for name, image in zip(names, pixels, strict=True):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        array = (image * 255).round().byte().permute(1, 2, 0).numpy()
        Image.fromarray(array).save(folder / name)
    return pixels


def test_a_plain_folder_has_no_labels_and_is_read_only_when_asked(tmp_path):
    pixels = write_images(tmp_path, "a.png", "b.PNG")
    (tmp_path / ".DS_Store").write_text("")
    (tmp_path / "c.png").write_text("not an image")
    data = tl.load_images(tmp_path, size=8)
    assert (data.ids, data.labels) == (("a.png", "b.PNG", "c.png"), None)
    assert torch.equal(data[:2].images, pixels)
    with pytest.raises(tl.InputError, match=r"c\.png"):
        _ = data.images


@pytest.mark.parametrize(
    ("folders", "classes", "labels"),
    [
        (["cat", "dog"], None, [0, 1]),
        (["cat", "dog"], ["dog", "bird", "cat"], [2, 0]),
        (["10", "9"], None, [10, 9]),
        (["n01440764", "n02108422"], None, [0, 243]),
    ],
)
def test_subfolders_give_labels(tmp_path, folders, classes, labels):
    write_images(tmp_path, *(f"{name}/photo.png" for name in folders))
    assert tl.load_images(tmp_path, classes=classes).labels.tolist() == labels


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        TABLE.replace(",", ";"),
        "filename,label\na.png,3,\nb.png,0,\n",
        TABLE.replace(",", "\t"),
        "Label, Filename, note\n0, b.png, x\n\n3.0, a.png,\n,,\n",
        '"filename","label"\n"a.png","3"\n"b.png","0"',
    ],
)
def test_a_table_as_people_save_it_gives_the_same_labels(tmp_path, text):
    write_images(tmp_path, "images/a.png", "images/b.png")
    (tmp_path / "labels.csv").write_text(text, encoding="utf-8", newline="")
    assert tl.load_images(tmp_path).labels.tolist() == [3, 0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "Cannot read"),
        ("file,class\na.png,3\n", "columns filename and label"),
        ("filename,label\na.png,3\n", "no row for b.png"),
        (TABLE + "c.png,1\n", "lists c.png"),
        (TABLE + "a.png,1\n", "more than once"),
        (TABLE.replace("3", ""), "no class for a.png"),
        (TABLE.replace("3", "-3"), "negative class"),
        (TABLE.replace("3", "cat"), "mixes class numbers"),
        (TABLE + ",1\n", "no filename in row 3"),
        (TABLE.replace("label", "label,Target,target"), "has the columns"),
    ],
)
def test_a_table_that_does_not_fit_names_the_cause(tmp_path, text, cause):
    write_images(tmp_path, "a.png", "b.png")
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(tl.InputError, match=cause):
        tl.load_images(tmp_path)


def test_an_accent_matches_however_the_file_system_stores_it(tmp_path):
    write_images(tmp_path, "cafe\u0301.png")
    (tmp_path / "labels.csv").write_text("filename,label\ncaf\u00e9.png,7\n", encoding="utf-8")
    assert tl.load_images(tmp_path).labels.tolist() == [7]


@pytest.mark.parametrize("splits", [["train", "val"], ["val"]])
def test_splits_are_not_taken_for_classes(tmp_path, splits):
    write_images(
        tmp_path, *(f"{split}/{name}/a.png" for split in splits for name in ("cat", "dog"))
    )
    with pytest.raises(tl.InputError, match=r"such as .*val"):
        tl.load_images(tmp_path)


def test_squares_of_one_size_keep_it_and_other_photos_get_224(tmp_path):
    pixels = write_images(tmp_path, "a.png", "b.png", size=(32, 32))
    assert torch.equal(tl.load_images(tmp_path).images, pixels)
    write_images(tmp_path, "c.png", size=(40, 40))
    assert tl.load_images(tmp_path).images.shape == (3, 3, 224, 224)


def test_saving_keeps_the_ids_and_labels_of_the_attacked_set(tmp_path):
    write_images(tmp_path, "photos/3/a.png", "photos/5/b.png")
    data = tl.load_images(tmp_path / "photos")
    tl.save_images(tmp_path / "out", attack("mi", images=data, labels=None))
    stored = tl.load_images(tmp_path / "out")
    assert (stored.ids, stored.labels.tolist()) == (data.ids, [3, 5])


def test_an_empty_or_missing_folder_is_an_error(tmp_path):
    with pytest.raises(tl.InputError, match="holds no images"):
        tl.load_images(tmp_path)
    with pytest.raises(tl.InputError, match="not a folder"):
        tl.load_images(tmp_path / "absent")


def test_grey_alpha_palette_16_bit_and_rotated_files_give_the_same_pixels(tmp_path):
    levels = np.arange(64, dtype=np.uint8).reshape(8, 8) * 4
    grey = Image.fromarray(levels)
    for mode in ("L", "RGB", "RGBA", "P"):
        grey.convert(mode).save(tmp_path / f"{mode}.png")
    Image.fromarray(levels.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    exif = Image.Exif()
    exif[0x0112] = 6
    grey.rotate(90).save(tmp_path / "rotated.png", exif=exif)
    images = tl.load_images(tmp_path, size=8).images
    assert torch.equal(images, (torch.from_numpy(levels) / 255).expand(6, 3, 8, 8))


def test_all_256_greys_stepped_down_by_16_are_stored_exactly(tmp_path):
    greys = torch.arange(256.0).view(1, 1, 16, 16).expand(1, 3, 16, 16)
    tl.save_images(tmp_path / "out", (greys / 255 - 16 / 255).clamp(0, 1))
    (path,) = (tmp_path / "out").glob("*.png")
    assert np.array_equal(np.array(Image.open(path))[..., 0], (greys[0, 0] - 16).clamp_min(0))


def test_a_resized_jpeg_s_attack_is_stored_losslessly_and_scores_the_same(tmp_path):
    write_images(tmp_path, "photos/a.jpg", "photos/b.jpg", size=(375, 500))
    data = tl.load_images(tmp_path / "photos", size=32)
    adversarial = attack("mi", images=data, labels=None, eps=4 / 255)
    tl.save_images(tmp_path / "out", adversarial, like=data)

    clean, stored = tl.load_images(tmp_path / "photos", size=32), tl.load_images(tmp_path / "out")
    assert stored.ids == ("a.jpg", "b.jpg")
    assert ((stored.images - clean.images) * 255).round().abs().max() == 4
    outcomes = [tl.score(a, clean, MODEL, surrogate=MODEL).outcomes for a in (stored, adversarial)]
    assert outcomes[0].equals(outcomes[1])


def test_saving_never_overwrites_and_never_leaves_half_a_folder(tmp_path):
    tl.save_images(tmp_path / "kept", tiny.images())
    with pytest.raises(tl.InputError, match="exists already"):
        tl.save_images(tmp_path / "kept", tiny.images(seed=1))
    assert torch.equal(tl.load_images(tmp_path / "kept").images, tiny.images())

    def read(rows):
        if rows[0] > 0:
            raise KeyboardInterrupt
        return tiny.images(len(rows))

    with pytest.raises(KeyboardInterrupt):
        tl.save_images(tmp_path / "cut", tl.ImageSet(tuple(map(str, range(40))), read))
    assert [path.name for path in tmp_path.iterdir()] == ["kept"]


@pytest.mark.parametrize(
    ("old", "new", "cause"), [('"format": 1', '"format": 2', "Upgrade"), ("{", "", "Cannot read")]
)
def test_a_newer_or_broken_manifest_is_an_error(tmp_path, old, new, cause):
    tl.save_images(tmp_path / "out", tiny.images())
    manifest = tmp_path / "out" / "transfer-lib.json"
    manifest.write_text(manifest.read_text().replace(old, new))
    with pytest.raises(tl.InputError, match=cause):
        tl.load_images(tmp_path / "out")


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.WEBP", "RGB", {"lossless": True}),
        ("a.Bmp", "RGB", {}),
        ("a.TIF", "CMYK", {}),
        ("a.tiff", "RGBA", {"compression": "tiff_lzw"}),
        ("png by content.JPEG", "RGB", {"format": "PNG"}),
    ],
)
def test_every_lossless_type_gives_the_same_pixels(tmp_path, name, mode, options):
    pixels = write_images(tmp_path, "a.png")
    Image.open(tmp_path / "a.png").convert(mode).save(tmp_path / name, **options)
    assert torch.equal(tl.load_images(tmp_path).images, pixels.repeat(2, 1, 1, 1))


@pytest.mark.parametrize(
    "text",
    [
        "filename,label,targeted_label\na.png,3,1\nb.png,0,2\n",  # TransferAttack's
        "filename,label,target\nimages\\a.png,3,1\n./images/b.png,0,2\n",
        "filename,label,target\nb,0,2\na,3,1\n",
    ],
)
def test_a_table_may_spell_files_and_targets_in_other_ways(tmp_path, text):
    write_images(tmp_path, "images/a.png", "images/b.png")
    (tmp_path / "labels.csv").write_text(text)
    data = tl.load_images(tmp_path)
    assert (data.labels.tolist(), data.targets.tolist()) == ([3, 0], [1, 2])


def test_an_excel_table_gives_the_same_labels(tmp_path):
    write_images(tmp_path, "photos/1.png", "photos/2.png")
    pd.DataFrame({"Filename": [1, 2], "Label": [3, 0]}).to_excel(tmp_path / "a.xlsx", index=False)
    assert tl.load_images(tmp_path / "photos", labels=tmp_path / "a.xlsx").labels.tolist() == [3, 0]


def test_two_files_of_one_stem_stay_two_and_cannot_share_a_row(tmp_path):
    write_images(tmp_path, "photos/a.png", "photos/a.bmp")
    data = tl.load_images(tmp_path / "photos")
    tl.save_images(tmp_path / "out", data)
    assert torch.equal(tl.load_images(tmp_path / "out").images, data.images)
    (tmp_path / "photos/labels.csv").write_text("filename,label\na,1\n")
    with pytest.raises(tl.InputError, match=r"no row for a\.bmp, a\.png|share a file name"):
        tl.load_images(tmp_path / "photos")


def test_nothing_is_skipped_in_silence(tmp_path):
    write_images(tmp_path, "a.png", ".hidden.png", ".cache/b.png", "c.gif")
    with pytest.warns(UserWarning, match=r"\.cache, \.hidden\.png, c\.gif"):
        assert tl.load_images(tmp_path).ids == ("a.png",)
    first = Image.open(tmp_path / "a.png")
    first.save(tmp_path / ".cache/b.tiff", save_all=True, append_images=[first.rotate(90)])
    with pytest.warns(UserWarning, match=r"b\.tiff has several frames"):
        _ = tl.load_images(tmp_path / ".cache").images


def test_a_name_that_is_not_utf_8_is_stored(tmp_path):
    write_images(tmp_path, os.fsdecode(b"photos/caf\xe9.png"))
    tl.save_images(tmp_path / "out", tl.load_images(tmp_path / "photos"))
    assert tl.load_images(tmp_path / "out").ids == ("caf\\xe9.png",)


def sparse(path):
    path.touch()
    os.truncate(path, 500_000_001)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: Image.new("1", (9000, 9000)).save(path), r"a\.png.*9000 x 9000.*limit"),
        (sparse, r"a\.png.*limit of 500 MB"),
        (os.mkfifo, r"a\.png.*no regular file"),
        (lambda path: Image.new("RGB", (8, 8)).save(path, "EPS"), r"a\.png.*cannot identify"),
        (lambda path: path.with_name("loop").symlink_to(path.parent), "links back"),
    ],
)
def test_a_file_past_the_limits_is_refused_by_name(tmp_path, make, cause):
    make(tmp_path / "a.png")
    with pytest.raises(tl.InputError, match=cause):
        _ = tl.load_images(tmp_path).images


def test_classes_that_look_like_a_slip_of_the_pen_are_named(tmp_path):
    write_images(tmp_path, "a.png", "b.png", "c.png")
    (tmp_path / "labels.csv").write_text("filename,label\na.png,cat\nb.png,Cat.\nc.png,dog\n")
    with pytest.warns(UserWarning, match=r"'Cat\.', 'cat' are different"):
        tl.load_images(tmp_path)
