"""A profile's stored results, as the summary, the figures and the chapters read them."""

import hashlib

from ruamel.yaml import YAML

from transfer_lib.evaluation.results import Results
from transfer_lib.evaluation.score_files import read_scores
from transfer_lib.figures.picture import Picture
from transfer_lib.pipeline.layout import Layout


class Report(Layout):
    def results(self, *attacks: str) -> Results:
        """The scores of the named attacks, or of all that params.yaml lists."""
        names = attacks or YAML(typ="safe").load(self.root / "params.yaml")["attacks"]
        return read_scores(self.made(self.reports / "scores" / name) for name in names)

    def chart(self, name: str) -> Picture:
        """A stored chart, such as "chapter_1/heat-map"."""
        png = self.made(self.reports / "figures" / f"{name}.png").read_bytes()
        # nbval skips pictures but compares their text, so a hash there exposes a stale one.
        return Picture(f"{name} {hashlib.sha256(png).hexdigest()[:12]}", png)
