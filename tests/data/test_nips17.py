import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import torch

import transfer_lib as tl
from tests.data.test_folders import write_images
from transfer_lib.data import nips17

TABLE = "ImageId,URL,TrueLabel,TargetClass\n0012e5,x,306,779\n00ff,x,1,1000\nabc,x,5,6\n"


@pytest.fixture
def origin(tmp_path):
    folder = tmp_path / "origin"
    pixels = write_images(folder, "images/0012e5.png", "images/00ff.png", "images/abc.png")
    (folder / "images.csv").write_text(TABLE)
    return folder, pixels


@pytest.fixture
def requests(origin, tmp_path, monkeypatch):
    """The paths asked of a loopback server that stands in for the photos' origin."""
    folder, asked = origin[0], []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    checksums = tmp_path / "checksums"
    checksums.write_text(
        "".join(
            f"{path.relative_to(folder)} {hashlib.sha256(path.read_bytes()).hexdigest()}\n"
            for path in folder.rglob("*.*")
        )
    )
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setattr(nips17, "ORIGIN", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setattr(nips17, "CHECKSUMS", checksums)
        monkeypatch.setattr("pooch.os_cache", lambda _: tmp_path / "cache")
        monkeypatch.setattr("time.sleep", lambda _: None)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv(nips17.FOLDER_VARIABLE, raising=False)
        yield asked
        server.shutdown()


def test_the_layout_is_recognised_and_its_classes_count_from_zero(origin):
    folder, pixels = origin
    data = tl.load_images(folder, size=8)
    assert data.ids == ("0012e5", "00ff", "abc")
    assert (data.labels.tolist(), data.targets.tolist()) == ([305, 0, 4], [778, 999, 5])
    assert torch.equal(data.images, pixels)


def test_only_the_wanted_photos_are_downloaded_and_only_once(origin, requests):
    for _ in range(2):
        assert torch.equal(tl.nips17(2, size=8).images, origin[1][:2])
    assert requests == ["/images.csv", "/images/0012e5.png", "/images/00ff.png"]


def test_a_named_folder_needs_no_download(origin, requests, monkeypatch):
    monkeypatch.setenv(nips17.FOLDER_VARIABLE, str(origin[0]))
    assert len(tl.nips17(3)) == 3
    assert not requests
    with pytest.raises(tl.InputError, match="lists 3 photos, not 4"):
        tl.nips17(4)


@pytest.mark.parametrize("spoil", [lambda path: path.write_text("other"), lambda p: p.unlink()])
def test_a_changed_or_missing_file_is_an_error_and_is_not_kept(origin, requests, tmp_path, spoil):
    spoil(origin[0] / "images/00ff.png")
    with pytest.raises(tl.InputError, match=nips17.FOLDER_VARIABLE):
        tl.nips17(2)
    assert [path.name for path in (tmp_path / "cache/nips17/images").iterdir()] == ["0012e5.png"]


def test_every_published_file_has_a_pinned_hash():
    names = [line.split()[0] for line in nips17.CHECKSUMS.read_text().splitlines()]
    assert len(set(names)) == 1001
    assert nips17.TABLE in names
