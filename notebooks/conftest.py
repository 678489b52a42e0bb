"""How nbval checks the chapters."""

import nbformat
import pytest
from nbval.plugin import IPyNbCell, IPyNbFile

_WATCH = """\
import runpy
_watch = runpy.run_path("../tests/pipeline/dependencies.py")["Watch"]("..", "{}", profile="{}")
"""


def pytest_collectstart(collector):
    if isinstance(collector, IPyNbFile):
        collector.skip_compare += ("stderr",)  # download and progress bars


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    """Add two cells, which check that the chapter's DVC stage declares all that it reads."""
    report = yield
    if isinstance(collector, IPyNbFile) and report.result:
        stage = "chapter_" + collector.path.stem.partition("-")[0].replace(".", "_")
        (parameters,) = (
            each.cell.source
            for each in report.result
            if "parameters" in each.cell.metadata.get("tags", [])
        )
        defaults = {}
        exec(parameters, defaults)

        def cell(name, source):
            return IPyNbCell.from_parent(
                collector, name=name, cell_num=-1, cell=nbformat.v4.new_code_cell(source),
                options=report.result[0].options | {"check": False},
            )  # fmt: skip

        first = cell("watch", _WATCH.format(stage, defaults["profile"]))
        report.result = [first, *report.result, cell("dependencies", "_watch.check()")]
    return report
