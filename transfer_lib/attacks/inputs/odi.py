"""Object-based diverse inputs: print the image on a 3D object, and photograph that."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from transfer_lib.attacks.inputs._meshes import MESHES
from transfer_lib.attacks.inputs._rendering import Scene, render
from transfer_lib.core.errors import require
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import View
from transfer_lib.engine.recipe import Method


@dataclass(frozen=True)
class OnAnObject(View):
    most_angle: float = 35.0

    def __post_init__(self) -> None:
        require(
            0 <= self.most_angle <= 60, f"most_angle is 0 to 60 degrees, not {self.most_angle}."
        )

    def __call__(self, images: Tensor, copy: int, batch: Batch) -> Tensor:
        scenes = batch.draws("scene").on_host(self._scene)
        return render(images, scenes, batch.draws("background").uniform_like(images))

    def _scene(self, rng: np.random.Generator) -> Scene:
        return Scene(
            mesh=list(MESHES.values())[rng.integers(len(MESHES))],
            angles=rng.uniform(-self.most_angle, self.most_angle, 3).tolist(),
            distance=1.25 * rng.uniform(0.8, 1.2),
            ambient=rng.uniform(0.6, 0.9),
            diffuse=rng.uniform(0, 0.5),
            light=[*rng.uniform(-1, 1, 2), -1],
            colour=rng.uniform(0.1, 0.7, 3).tolist(),
        )


METHOD = Method(
    id="odi",
    name="Object-based diverse inputs",
    parts=(OnAnObject(),),
    section="3.1",
    equation="14",
    paper="Byun et al. 2022, arXiv 2203.09123",
    paper_recipe="odi+logit+tim+mi",
    paper_settings={"kernel_size": 5},
    note="The package, book and pillow are our own low-polygon meshes, with flat shading and no "
    "specular light.",
)
