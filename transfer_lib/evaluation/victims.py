"""Asking the victims, one at a time."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from torch import Tensor

from transfer_lib.core.provenance import Record
from transfer_lib.core.runtime import Device
from transfer_lib.data.imageset import ImageSet
from transfer_lib.models.classifier import Classifier
from transfer_lib.models.loading import Model, listed, load_model
from transfer_lib.models.prediction import Predictor

Victims = Model | Sequence[Model] | Mapping[str, Model]


@dataclass(frozen=True)
class Answers:
    """One victim's logits. The victim is let go, so memory does not grow with their number."""

    identity: Record
    from_hub: bool
    clean: Tensor
    attacked: dict[str, Tensor]
    control: dict[str, Tensor]


def ask_victims(
    victims: Victims,
    clean: ImageSet,
    attacked: Mapping[str, ImageSet],
    controls: Mapping[str, ImageSet],
    known: dict[str, Tensor],
    device: Device,
) -> Iterator[tuple[str, Answers]]:
    """Clean and control logits are taken from `known` where it has them, and added where not."""
    for name, victim in _named(victims):
        ask, identity = Predictor(victim, device), victim.identity()
        shared = {}
        for what, images in {"clean": clean, **controls}.items():
            key = json.dumps([name, identity, clean.sha256, what])
            if key not in known:
                known[key] = ask(images)
            shared[what] = known[key]
        logits = {attack: ask(images) for attack, images in attacked.items()}
        yield name, Answers(identity, victim.from_hub, shared.pop("clean"), logits, shared)


def _named(victims: Victims) -> Iterator[tuple[str, Classifier]]:
    if isinstance(victims, Mapping):
        yield from ((str(name), load_model(victim)) for name, victim in victims.items())
        return
    seen: Counter[str] = Counter()
    for victim in map(load_model, listed(victims)):
        seen[victim.name] += 1
        yield victim.name + f" #{seen[victim.name]}" * (seen[victim.name] > 1), victim
