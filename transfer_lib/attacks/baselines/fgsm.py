"""One step of the full length along the gradient's sign."""

from transfer_lib.engine.parts import Schedule
from transfer_lib.engine.recipe import Method

METHOD = Method(
    id="fgsm",
    name="Fast gradient sign",
    parts=(Schedule(steps=1, fixed=True),),
    section="3",
    equation="7",
    paper="Goodfellow et al. 2014, arXiv 1412.6572",
)
