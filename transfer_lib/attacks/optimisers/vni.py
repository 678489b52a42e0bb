"""Variance tuning at Nesterov's look-ahead."""

from transfer_lib.attacks.optimisers.mi import Momentum
from transfer_lib.attacks.optimisers.ni import LookAhead
from transfer_lib.attacks.optimisers.vmi import VarianceTuning
from transfer_lib.engine.parts import Schedule
from transfer_lib.engine.recipe import Method

METHOD = Method(
    id="vni",
    name="Variance tuning with look-ahead",
    parts=(LookAhead(), VarianceTuning(), Momentum(), Schedule()),
    section="3.2",
    equation="20",
    paper="Wang and He 2021, arXiv 2103.15571",
    erratum="Eq 20 centres the neighbours on the look-ahead. The authors' code, and ours, centres "
    "them on the iterate.",
)
