"""The bare loop: short sign steps, each followed by a projection."""

from transfer_lib.engine.parts import Schedule
from transfer_lib.engine.recipe import Method

METHOD = Method(
    id="ifgsm",
    name="Iterative FGSM",
    parts=(Schedule(),),
    section="3",
    equation="17",
    paper="Kurakin et al. 2016, arXiv 1607.02533",
    erratum="The survey credits it to Goodfellow et al.",
)
