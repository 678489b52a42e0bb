"""Stage: a chapter run by papermill, with all that differs between two runs taken out."""

from pathlib import Path
from typing import Any

import nbformat
import papermill

from transfer_lib.core.errors import unknown
from transfer_lib.core.files import clear, whole
from transfer_lib.pipeline.layout import Layout, run_stage

IN_PLACE = "saved"


def chapter(profile: str, name: str) -> None:
    """Run notebooks/<name>.ipynb on a profile's results. The profile "saved" refreshes it."""
    layout = Layout(profile)
    sources = {path.stem: path for path in sorted((layout.root / "notebooks").glob("*.ipynb"))}
    if name not in sources:
        raise unknown("chapter", name, sources)
    if profile == IN_PLACE:
        _execute(sources[name], sources[name], {})
    else:
        _execute(
            sources[name], layout.reports / "notebooks" / f"{name}.ipynb", {"profile": profile}
        )


def _execute(source: Path, destination: Path, parameters: dict[str, str]) -> None:
    notebook = papermill.execute_notebook(source, None, parameters, cwd=source.parent)
    notebook.metadata = {
        "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
        "language_info": {"name": "python"},
    }
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
        cell.metadata = {"tags": tags} if (tags := cell.metadata.get("tags")) else {}
        if cell.cell_type == "code":
            cell.outputs = _steady(cell.outputs)
    with whole(clear(destination)) as draft:
        nbformat.write(notebook, draft)


def _steady(outputs: list[Any]) -> list[Any]:
    """Drop progress bars and warnings, and join printed text that arrived in pieces."""
    kept: list[Any] = []
    for output in outputs:
        stream = output.get("name")
        if stream == "stdout" and kept and kept[-1].get("name") == "stdout":
            kept[-1].text += output.text
        elif stream != "stderr":
            kept.append(output)
    return kept


if __name__ == "__main__":
    run_stage(chapter)
