import re
import subprocess
import sys

import pytest
from rich.console import Console

import transfer_lib as tl
from tests.desk import invoke
from transfer_lib.cli import messages

WITHOUT_TORCH = (
    "import sys; sys.modules.update(torch=None, numpy=None, pandas=None);"
    "from transfer_lib.cli.main import app; app()"
)


def run_without_torch(*arguments):
    return subprocess.check_output([sys.executable, "-c", WITHOUT_TORCH, *arguments], text=True)


def test_list_shows_the_registry_without_importing_torch():
    rows = [re.split(r"\s{3,}", line.strip()) for line in run_without_torch("list").splitlines()]
    assert rows[2:] == [
        [*filter(None, (each.id, each.section, each.name, each.needs, each.fidelity))]
        for each in tl.methods()
    ]


@pytest.mark.parametrize("command", ["audit", "benchmark", "attack", "evaluate", "train", "check"])
def test_help_never_imports_torch(command):
    assert f"{command} [OPTIONS]" in run_without_torch(command, "--help")


def test_a_table_too_wide_for_the_terminal_goes_on_below_with_whole_cells(monkeypatch, capsys):
    monkeypatch.setattr(messages, "_console", lambda: Console(width=40, markup=False))
    messages.show(["Method", *"abcd"], [["mi", *["12.5 [10, 15]"] * 4]])
    lines = capsys.readouterr().out.splitlines()
    assert [line.count("12.5 [10, 15]") for line in lines if line.startswith("mi")] == [2, 2]


def test_describe_shows_a_record_and_a_plugin_s_methods_are_listed(desk):
    printed = invoke("describe", "jitter+fia", "--plugin", "mine.py")
    assert all(each in printed for each in ("jitter", "2107.14185", "masks=30"))
    assert "jitter" in invoke("list", "--plugin", "mine.py")
    assert "Did you mean 'fia'" in invoke("describe", "fiaa", status=1)
    assert "no loop" not in invoke("describe", "genap")
