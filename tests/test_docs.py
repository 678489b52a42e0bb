import re
import shlex
from pathlib import Path

import pytest

import transfer_lib as tl
from tests.desk import invoke
from transfer_lib.pipeline.methods_page import methods_page

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("transfer_lib.registry._registered", {})
    exec("\n".join(examples(page)), {"__name__": "__main__"})


def test_the_researcher_s_pages_work_as_typed(desk):
    text = (ROOT / "docs/benchmark.md").read_text() + (ROOT / "docs/run-folder.md").read_text()
    (_, method), *blocks = re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL)
    Path("mine.py").write_text(method)
    for language, block in blocks:
        if language == "yaml":
            Path("grid.yaml").write_text(block)
        elif language == "py":
            exec(block, {"tl": tl})
        else:
            for line in block.replace("\\\n", "").splitlines():
                invoke(*shlex.split(line)[1:])
    assert "wide jitter" in Path("table/table.md").read_text()


def test_every_link_leads_somewhere():
    links = [
        page.parent / link
        for page in PAGES
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    ]
    assert links
    assert [link for link in links if not link.exists()] == []


def test_the_methods_page_is_current():
    assert (ROOT / "docs/methods.md").read_text() == methods_page(), "run `make chapters`"
