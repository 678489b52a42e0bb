"""Stage: the tables of a profile, for `dvc metrics` and `dvc plots`."""

import json

from transfer_lib.core.files import clear, whole, write_json
from transfer_lib.evaluation.score_files import write_csv
from transfer_lib.pipeline.layout import run_stage
from transfer_lib.pipeline.report import Report


def summary(profile: str) -> None:
    """Gather every attack's scores."""
    report = Report(profile)
    results = report.results()
    means = results.means()
    headline = json.loads(means.set_index("attack")["success"].to_json(double_precision=3))
    with whole(clear(report.reports / "metrics.json")) as draft:
        write_json(draft, headline)
    for name, table in (("means.csv", means), ("table.csv", results.table())):
        write_csv(clear(report.reports / name), table)


if __name__ == "__main__":
    run_stage(summary)
