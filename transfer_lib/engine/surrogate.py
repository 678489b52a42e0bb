"""A model under attack: it runs, shows its features, and counts what that cost."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from transfer_lib.core.errors import require
from transfer_lib.models.classifier import Classifier
from transfer_lib.models.tuning import Tuned


@dataclass(frozen=True)
class Outputs:
    """One forward pass. `logits` is empty if it stopped early; `surrogate` is None if fused."""

    logits: Tensor
    features: Sequence[Tensor] = ()
    surrogate: "Surrogate | None" = None


class _EnoughError(Exception):
    """Ends a forward pass once the last wanted layer has run."""


class Surrogate:
    def __init__(self, tuned: Tuned) -> None:
        self.tuned = tuned
        self.model: Classifier = tuned.model
        self.classes = tuned.classes
        self.passes = 0.0

    def __call__(self, images: Tensor, layers: Sequence[str] = (), logits: bool = True) -> Outputs:
        """Run on images in [0, 1]. A forward costs half a pass per image, and so does a backward.

        The features of `layers` can be differentiated for, even if the images cannot. Without
        `logits`, nothing after the last of them runs; it counts the same.
        """
        found: dict[str, Tensor] = {}

        def tap(name: str, module: nn.Module, inputs: object, output: Tensor) -> Tensor:
            require(isinstance(output, Tensor), f"Layer {name} gives no tensor. Choose another.")
            found[name] = output if output.requires_grad else output.detach().requires_grad_()
            if not logits and len(found) == len(layers):
                raise _EnoughError
            return found[name].clone()  # the next layer may work in place

        scores = images.new_empty(len(images), 0)
        with ExitStack() as hooks, suppress(_EnoughError):
            for name in layers:
                layer = self.model.network.get_submodule(name)
                hooks.enter_context(layer.register_forward_hook(partial(tap, name)))
            scores = self.tuned(images)
        idle = [name for name in layers if name not in found]
        require(not idle, f"{self.model.name} never runs {', '.join(idle)}. Choose another layer.")

        count = len(images)
        self._spend(count)
        last = scores if logits else next(reversed(found.values()))
        if last.requires_grad:
            last.register_hook(lambda _: self._spend(count))
        return Outputs(scores, [found[name] for name in layers], self)

    def features(self, images: Tensor, layers: Sequence[str]) -> list[Tensor]:
        """The layers' outputs as constants, for half a pass."""
        with torch.no_grad():
            return [each.detach() for each in self(images, layers, logits=False).features]

    def _spend(self, images: int) -> None:
        self.passes += images / 2
