import os
import shutil
import sys

import pytest
from hypothesis import settings

os.environ["TQDM_DISABLE"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def furnished(tmp_path_factory):
    from tests.desk import furnish

    furnish(folder := tmp_path_factory.mktemp("desk"))
    return folder


@pytest.fixture
def desk(furnished, tmp_path, monkeypatch):
    """A fresh copy of a user's folder, as the working directory."""
    monkeypatch.chdir(shutil.copytree(furnished, tmp_path / "desk"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("transfer_lib.registry._registered", {})
    return tmp_path / "desk"
