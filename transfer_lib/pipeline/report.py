"""A profile's stored results, as the summary, the figures and the chapters read them."""

import hashlib
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image
from ruamel.yaml import YAML
from torch import Tensor

from transfer_lib.core.files import read_json
from transfer_lib.core.pixels import from_levels
from transfer_lib.core.provenance import check_format
from transfer_lib.evaluation.findings import Findings
from transfer_lib.evaluation.results import Results
from transfer_lib.evaluation.score_files import read_scores
from transfer_lib.figures.picture import Picture
from transfer_lib.pipeline.layout import Layout


class Report(Layout):
    def results(self, *attacks: str) -> Results:
        """The scores of the named attacks, or of all that params.yaml lists."""
        names = list(attacks)
        if not names:
            listed = YAML(typ="safe").load(self.root / "params.yaml")
            names = [*listed["attacks"], *listed["trained_attacks"], *listed["generators"]]
        return read_scores(self.made(self.reports / "scores" / name) for name in names)

    def curves(self, *attacks: str) -> pd.DataFrame:
        """`Results.means` of each attack at every budget, in order of cost."""
        tables = []
        for name in attacks:
            others = sorted(self.made(self.reports / "curves" / name).iterdir())
            results = read_scores([self.made(self.reports / "scores" / name), *others])
            tables.append(results.means().assign(attack=name).sort_values("passes"))
        return pd.concat(tables, ignore_index=True)

    def experiment(self, name: str) -> pd.DataFrame:
        """An experiment's points, with its record in `.attrs`."""
        folder = self.made(self.reports / "experiments" / name)
        points = pd.read_csv(folder / "points.csv")
        points.attrs.update(check_format(read_json(folder / "record.json"), folder))
        return points

    def study(self, name: str) -> Findings:
        return Findings.load(self.made(self.reports / "studies" / name))

    def losses(self, *generators: str) -> dict[str, pd.DataFrame]:
        """Each generator's loss terms, by step."""
        return {
            name: pd.read_csv(self._training(name) / "losses.csv", index_col="step")
            for name in generators
        }

    def patterns(self, *generators: str) -> dict[str, dict[str, Tensor]]:
        """Each generator's magnified perturbation of one photo, by the class that it aims at."""
        return {
            name: {
                path.stem: from_levels(torch.tensor(np.array(Image.open(path)))).permute(2, 0, 1)
                for path in sorted(self._training(name).glob("*.jpg"))
            }
            for name in generators
        }

    def _training(self, name: str) -> Path:
        return self.made(self.reports / "training" / name)

    def chart(self, name: str) -> Picture:
        """A stored chart, such as "chapter_1/heat-map"."""
        png = self.made(self.reports / "figures" / f"{name}.png").read_bytes()
        # nbval skips pictures but compares their text, so a hash there exposes a stale one.
        return Picture(f"{name} {hashlib.sha256(png).hexdigest()[:12]}", png)
