"""Parts that look inside a running attack, and change nothing."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Update, View


@dataclass(frozen=True)
class Watch(Update):
    """Notes what `look` makes of each step's direction, just before the step is taken."""

    order = 100

    look: Callable[[Tensor, Batch], Tensor | None]

    @cached_property
    def _notes(self) -> dict[int, list[Tensor]]:
        return defaultdict(list)

    def __call__(self, direction: Tensor, batch: Batch) -> Tensor:
        with torch.no_grad():
            if (note := self.look(direction, batch)) is not None:
                self._notes[batch.step].append(note.cpu())
        return direction

    def by_step(self) -> dict[int, Tensor]:
        return {step: torch.cat(notes) for step, notes in self._notes.items()}


@dataclass(frozen=True)
class WatchGradient(Watch):
    """The same, of the gradient before any update."""

    order = -100


@dataclass(frozen=True)
class WatchViews(View):
    @cached_property
    def seen(self) -> list[Tensor]:
        return []

    def __call__(self, images: Tensor, copy: int, batch: Batch) -> Tensor:
        self.seen.append(images.detach().cpu())
        return images
