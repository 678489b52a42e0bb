"""Each pipeline stage's peak resident memory with ResNet-50, on 100 and on 1,000 photos."""

import pandas as pd

from benchmarks.report import report
from benchmarks.stages import run_stage, scratch_project

STAGES = [("plan",), ("data",), ("baseline",), ("attack", "mi"), ("score", "mi"), ("summary",)]


def main() -> None:
    table = pd.DataFrame({"stage": [stage[0] for stage in STAGES]})
    for count in (100, 1000):
        data = {"source": "nips17", "count": count, "size": 224}
        with scratch_project("mi", data, "resnet50.tv_in1k", budget=2) as project:
            table[f"gb_{count}_photos"] = [run_stage(project, *stage) / 1e9 for stage in STAGES]
    report("memory", table)


if __name__ == "__main__":
    main()
