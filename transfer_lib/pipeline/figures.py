"""Stage: one set of charts."""

from importlib import import_module

from transfer_lib.core.files import clear, whole
from transfer_lib.pipeline.layout import run_stage
from transfer_lib.pipeline.report import Report


def figures(profile: str, name: str) -> None:
    """Draw the `CHARTS` of figures/<name>.py, such as chapter_1.

    Each is what draws it, the method of `Report` that reads its data, and that one's arguments.
    """
    charts = import_module(f"transfer_lib.figures.{name}").CHARTS
    report = Report(profile)
    with whole(clear(report.reports / "figures" / name)) as draft:
        draft.mkdir()
        for title, (draw, kind, names) in charts.items():
            draw(getattr(report, kind)(*names)).save(draft / f"{title}.png")


if __name__ == "__main__":
    run_stage(figures)
