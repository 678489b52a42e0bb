"""The same work, as each peer library is asked for it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from torch import Tensor, nn

EPS = 16 / 255
STEP = EPS / 10
PEERS = ("torchattacks", "torchattack")

Attack = Callable[[Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Work:
    """Our recipe and settings, and by peer the class and arguments that do the same."""

    recipe: str
    peers: dict[str, tuple[str, dict[str, Any]]]
    settings: dict[str, Any] = field(default_factory=dict)
    single_step: bool = False

    def options(self, steps: int, **more: Any) -> dict[str, Any]:
        schedule = {} if self.single_step else {"steps": steps, "step_size": STEP}
        return {"eps": EPS} | schedule | self.settings | more

    def peer(self, library: str, model: nn.Module, steps: int) -> Attack:
        name, arguments = self.peers[library]
        arguments = arguments | ({} if self.single_step else {"steps": steps, "alpha": STEP})
        if library == "torchattack":
            arguments["device"] = next(model.parameters()).device
        attack: Attack = getattr(import_module(library), name)(model, eps=EPS, **arguments)
        return attack


def _in_both(name: str) -> dict[str, tuple[str, dict[str, Any]]]:
    return dict.fromkeys(PEERS, (name, {}))


WORK = {
    "fgsm": Work("fgsm", _in_both("FGSM"), single_step=True),
    "ifgsm": Work(
        "ifgsm", {"torchattacks": ("BIM", {}), "torchattack": ("PGD", {"random_start": False})}
    ),
    "mi": Work("mi", _in_both("MIFGSM")),
    "ni": Work("ni", _in_both("NIFGSM")),
}
