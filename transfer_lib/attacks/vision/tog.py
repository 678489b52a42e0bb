"""Targeted objectness gradients: sign steps on a detector's own loss."""

from transfer_lib.engine.parts import Schedule
from transfer_lib.engine.recipe import Method
from transfer_lib.modalities.scene_loss import SceneLoss

METHOD = Method(
    id="tog",
    name="Objectness gradients",
    parts=(SceneLoss(), Schedule(steps=10, least_step=1 / 4)),
    section="5.1",
    paper="Chow et al. 2020; the study of transfer is by Staff et al. 2021",
    paper_settings={"eps": 8 / 255},
    fidelity="stand-in",
    note="It uses DETR's loss on every detector, with greedy matching, where the paper uses each "
    "detector's own. DETR's objectness is one less its no-object probability. The start is clean.",
)
