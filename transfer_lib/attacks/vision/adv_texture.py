"""Adversarial textures: repaint a mesh, so that it fools classifiers from any viewpoint."""

from transfer_lib.engine.parts import Schedule
from transfer_lib.engine.recipe import Method
from transfer_lib.modalities.repainting import Repaint

METHOD = Method(
    id="adv_texture",
    name="Adversarial textures",
    parts=(Repaint(), Schedule(steps=50, least_step=1 / 8)),
    section="5.1",
    paper="Pestana et al., WACV 2022",
    fidelity="stand-in",
    note="We could not check it against the paper. Its ensemble mixes ordinary and adversarially "
    "trained classifiers; ours takes any list, but we had no robust weights. Light comes from the "
    "camera, and the background is plain.",
)
