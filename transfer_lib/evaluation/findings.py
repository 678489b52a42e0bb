"""A study's results on disk: scores.csv, record.json, and exhibits.npz for its pictures."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from transfer_lib.core.errors import require
from transfer_lib.core.files import read_json, whole, write_json
from transfer_lib.core.provenance import Record, check_format
from transfer_lib.evaluation.score_files import write_csv


@dataclass(frozen=True)
class Findings:
    table: pd.DataFrame  # a task's `evaluate`, with a column `part`
    record: Record
    exhibits: Mapping[str, Any]

    def rows(self, part: str, measure: str) -> pd.DataFrame:
        found = self.table[(self.table["part"] == part) & (self.table["measure"] == measure)]
        require(len(found), f"This study has no {measure} under {part}.")
        return found

    def save(self, folder: Path) -> None:
        with whole(folder) as draft:
            draft.mkdir()
            write_csv(draft / "scores.csv", self.table)
            write_json(draft / "record.json", self.record)
            if self.exhibits:
                np.savez_compressed(draft / "exhibits.npz", **self.exhibits)

    @classmethod
    def load(cls, folder: Path) -> "Findings":
        record, exhibits = check_format(read_json(folder / "record.json"), folder), {}
        if (folder / "exhibits.npz").exists():
            with np.load(folder / "exhibits.npz", allow_pickle=False) as stored:
                exhibits = dict(stored)
        return cls(pd.read_csv(folder / "scores.csv"), record, exhibits)
