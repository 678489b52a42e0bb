"""A trained generator as a part of an attack."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from transfer_lib.core.errors import InputError, require, some
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Start
from transfer_lib.engine.randomness import sent
from transfer_lib.generators.generator import NO_AIM, Blueprint, Cue
from transfer_lib.generators.training import GeneratorTraining
from transfer_lib.models.classifier import Classifier
from transfer_lib.training.trained import UsesTraining, loaded


@dataclass(frozen=True)
class Generated(UsesTraining, Start):
    """Alone it is the whole attack. Joined to a method that takes steps, it is where they start."""

    stands_alone = True
    training: ClassVar[type[GeneratorTraining]]

    smooth: bool | None = None  # by default, as in training

    def resolve(self, models: Sequence[Classifier], targeted: bool) -> dict[str, Any]:
        super().resolve(models, targeted)
        require(
            self._places or not targeted,
            "These weights are untargeted. Leave out target=, or train with targets=.",
        )
        require(
            targeted or not self._places or self.training.learns_untargeted_too,
            f"These weights aim at class {some(self._places)}. Give target=.",
        )
        return {}

    def __call__(self, batch: Batch) -> Tensor:
        numbers, cue = self.cue(batch)
        adversarial, device = batch.clean.clone(), batch.clean.device
        for number in sorted(set(numbers)):
            rows = sent((torch.tensor(numbers) == number).nonzero()[:, 0], device)
            adversarial[rows] += self.network(number, device)(batch.clean[rows], cue.of(rows))
        return adversarial

    def cue(self, batch: Batch) -> tuple[list[int], Cue]:
        """Which generator each image needs, and what that is told."""
        places = [(0, NO_AIM)] * len(batch.clean)
        if batch.target is not None:
            wanted = batch.host_interest.tolist()
            absent = sorted(set(wanted) - self._places.keys())
            require(
                not absent,
                f"These weights cannot aim at class {some(absent)}, only at {some(self._places)}. "
                "Train with other targets=.",
            )
            places = [self._places[each] for each in wanted]
        numbers, aims = zip(*places, strict=True)
        clean, settings = batch.clean, self._settings
        return list(numbers), Cue(
            labels=batch.labels,
            target=batch.target,
            aim=sent(torch.tensor(aims), clean.device),
            noise=cache(
                lambda size: batch.draws("code").normal_like(clean.new_empty(len(clean), size))
            ),
            radius=batch.constraint.per_pixel(batch.constraint.eps, clean),
            output=settings.output,
            spread=settings.spread,
            smooth=settings.smooth if self.smooth is None else self.smooth,
            dtype=batch.surrogates[0].tuned.dtype,
        )

    def network(self, number: int, device: torch.device) -> nn.Module:
        if (number, device) not in self._networks:
            shape = self.trained.record["generator"]
            blueprint = Blueprint(shape["classes"], shape["size"], len(shape["subsets"][number]))
            state = self.trained.state(f"generator {number}", device)
            try:
                network = loaded(partial(self._settings.generator, blueprint), state)
            except RuntimeError as error:
                raise InputError(
                    f"These weights do not fit the settings stored with them: {error}\nTrain again."
                ) from error
            network.to(memory_format=torch.channels_last)
            self._networks[number, device] = network
        return self._networks[number, device]

    @cached_property
    def _networks(self) -> dict[tuple[int, torch.device], nn.Module]:
        return {}

    @cached_property
    def _settings(self) -> GeneratorTraining:
        stored = self.trained.record["settings"]
        # Photos are stored as a description, and no network's shape depends on them.
        return self.training(**{k: v for k, v in stored.items() if not isinstance(v, dict)})

    @cached_property
    def _places(self) -> dict[int, tuple[int, int]]:
        """For each class that can be aimed at, its generator and its place among that one's."""
        subsets = self.trained.record["generator"]["subsets"]
        return {
            target: (number, place)
            for number, subset in enumerate(subsets)
            for place, target in enumerate(subset)
        }
