"""One photo and one surrogate, on which the chapters take methods apart."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from transfer_lib.attacking import attack
from transfer_lib.data.imageset import ImageSet
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.recipe import Joinable
from transfer_lib.engine.surrogate import Surrogate
from transfer_lib.experiments._watching import Watch, WatchGradient, WatchViews
from transfer_lib.models.loading import Model, load_models
from transfer_lib.models.tuning import tune
from transfer_lib.registry import recipe_for


@dataclass(frozen=True)
class Trace:
    """The inside of an attack on one image. Each tensor has a row per step, or per view."""

    views: Tensor  # what the surrogate was shown
    gradients: Tensor
    directions: Tensor  # the gradients after momentum and the like
    path: Tensor  # every iterate, from the start to the result
    batch: Batch

    @property
    def change(self) -> Tensor:
        return self.path[-1] - self.batch.clean[0]

    def kept(self, key: str) -> Any:
        """What the method keeps in memory under `key`, for its first surrogate."""
        return self.batch.memory[key][self.batch.surrogates[0]]


class Workbench:
    """It runs in float32 on the CPU, where one image is quickly done."""

    def __init__(self, surrogate: Model | list[Model], photo: ImageSet, eps: float) -> None:
        self.models, self.photo, self.eps = load_models(surrogate), photo[:1], eps
        self.model, self.image = self.models[0], self.photo.images[0]

    def run(self, method: str | Joinable, **options: Any) -> Trace:
        batches = []

        def iterate(_: Tensor, batch: Batch) -> Tensor:
            batches.append(batch)
            return batch.adversarial

        views, raw = WatchViews(), WatchGradient(lambda gradient, _: gradient)
        steps = Watch(
            lambda direction, batch: torch.stack([direction, iterate(direction, batch)], 1)
        )
        result = attack(
            recipe_for(method) + views + raw + steps, self.models, self.photo,
            eps=self.eps, **options, precision="float32", device="cpu", check_labels=False,
        )  # fmt: skip
        gradients, both = (torch.cat([*each.by_step().values()]) for each in (raw, steps))
        seen = torch.cat([result[:0], *views.seen])
        return Trace(seen, gradients, both[:, 0], torch.cat([both[:, 1], result]), batches[0])

    def gradient(self, method: str | Joinable = "ifgsm", **options: Any) -> Tensor:
        """The direction of the first step."""
        return self.run(method, steps=1, **options).directions[0]

    def surrogate(self, *layers: str) -> Surrogate:
        """The first model, ready to show the outputs of `layers`."""
        return Surrogate(tune(self.model, self.image[None], "float32", layers))

    def features(self, images: Tensor, layer: str) -> Tensor:
        return self.surrogate(layer).features(images.reshape(-1, *self.image.shape), [layer])[0]
