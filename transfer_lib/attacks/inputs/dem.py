"""Diversity ensemble: one loss, of the mean logits of resized copies on several canvases."""

from dataclasses import dataclass

import numpy as np

from transfer_lib.attacks.inputs.rdi import ResizedDiverse
from transfer_lib.engine.parts import at_least, sample_count
from transfer_lib.engine.recipe import Method


@dataclass(frozen=True)
class DiversityEnsemble(ResizedDiverse):
    fuses_logits = True

    canvases: int = sample_count(5, fewest=2)
    least_canvas: float = 340 / 299

    def __post_init__(self) -> None:
        at_least(self, canvases=1, least_canvas=1, canvas=self.least_canvas)

    @property
    def copies(self) -> int:
        return self.canvases

    def canvas_of(self, copy: int) -> float:
        return float(np.linspace(self.canvas, self.least_canvas, self.canvases)[copy])


METHOD = Method(
    id="dem",
    name="Diversity ensemble",
    parts=(DiversityEnsemble(),),
    section="3.1",
    paper="Zou et al. 2020, arXiv 2112.06011",
    paper_recipe="dem+tim+mi",
    paper_settings={"step_size": 16 / 255},
    note="The paper's region fitting is step_size=eps.",
    erratum="The survey says that gradients are ensembled. Logits are.",
)
