"""Asking the victims, one at a time."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from transfer_lib.core.provenance import Record
from transfer_lib.data.imageset import ImageSet
from transfer_lib.evaluation.judge import Judge, Logits
from transfer_lib.models.classifier import Classifier
from transfer_lib.models.loading import Model, listed, load_model

Victims = Model | Sequence[Model] | Mapping[str, Model]


@dataclass(frozen=True)
class Answers:
    """One victim's logits. The victim is let go, so memory does not grow with their number."""

    identity: Record
    from_hub: bool
    clean: Logits
    attacked: dict[str, Logits]
    control: dict[str, Logits]


def ask_victims(
    victims: Victims,
    clean: ImageSet,
    attacked: Mapping[str, ImageSet],
    controls: Mapping[str, ImageSet],
    known: dict[str, Any],
    judge: Judge,
) -> Iterator[tuple[str, Answers]]:
    """Clean and control logits are taken from `known` where it has them, and added where not."""
    for name, victim in named_models(victims):
        identity, shared = victim.identity(), {"clean": clean, **controls}
        keys = {what: json.dumps([name, identity, clean.sha256, what]) for what in shared}
        new = {keys[what]: images for what, images in shared.items() if keys[what] not in known}
        found = judge.logits(victim, [*new.values(), *attacked.values()])
        known.update(zip(new, found, strict=False))
        logits = dict(zip(attacked, found[len(new) :], strict=True))
        control = {what: known[keys[what]] for what in controls}
        yield name, Answers(identity, victim.from_hub, known[keys["clean"]], logits, control)


def named_models(victims: Victims) -> Iterator[tuple[str, Classifier]]:
    if isinstance(victims, Mapping):
        yield from ((str(name), load_model(victim)) for name, victim in victims.items())
        return
    seen: Counter[str] = Counter()
    for victim in map(load_model, listed(victims)):
        seen[victim.name] += 1
        yield victim.name + f" #{seen[victim.name]}" * (seen[victim.name] > 1), victim
