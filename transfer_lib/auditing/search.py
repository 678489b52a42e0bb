"""The smallest eps at which each photo falls, to each attacker and behind each defence."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd
import torch
from torch import Tensor

from transfer_lib.auditing.attackers import Attacker, Attempt
from transfer_lib.core.pixels import in_levels
from transfer_lib.core.progress import progress
from transfer_lib.core.provenance import record_of
from transfer_lib.data.imageset import ImageSet
from transfer_lib.evaluation.defences import DEFENCES, defended
from transfer_lib.evaluation.judge import chunks, top_classes
from transfer_lib.models.classifier import Classifier
from transfer_lib.runs.folder import folder_name
from transfer_lib.runs.runner import Runner


class _Fall(NamedTuple):
    defence: str
    image: int
    eps: float
    attack: str
    folder: str
    row: int
    prediction: int
    confidence: float


@dataclass(frozen=True)
class Findings:
    outcomes: pd.DataFrame  # a row for each attacker, defence and photo
    spent: list[dict[str, Any]]  # an entry for each attack that ran


class Search:
    """Attackers go from least knowledge to most, and each inherits the falls before it.

    A photo is attacked at an eps only if, behind some defence, it has neither fallen at one as
    small nor held against this attacker at a larger one.
    """

    def __init__(self, runner: Runner, model: Classifier, photos: ImageSet, seed: int) -> None:
        assert photos.labels is not None
        self._runner, self._model, self._photos, self._seed = runner, model, photos, seed
        self._labels = photos.labels
        clean = runner.logits(model, [defended(photos, each) for each in DEFENCES])
        self._clean = torch.stack([top_classes(each) for each in clean])
        # As (defences, photos). One that is wrong when clean has nothing to fall from.
        self._fell_at = torch.where(self._clean == self._labels, torch.inf, 0).double()
        self._falls: dict[tuple[str, int], _Fall] = {}
        self._spent: list[dict[str, Any]] = []

    def run(self, attackers: Sequence[Attacker], radii: Sequence[float]) -> Findings:
        outcomes, turns = [], len(radii) * sum(len(each.attempts) for each in attackers)
        with progress("audit", turns, "attack") as bar:
            for attacker in attackers:
                held_at = torch.zeros_like(self._fell_at)
                for eps in attacker.order(radii):
                    for attempt in attacker.attempts:
                        undecided = (held_at < eps) & (eps < self._fell_at)
                        if eps == radii[-1] or not attempt.last_resort:
                            self._try(attacker.name, attempt, eps, undecided)
                        bar.update()
                    held_at[(held_at < eps) & (eps < self._fell_at)] = eps
                outcomes.append(self._outcomes(attacker.name))
        return Findings(pd.concat(outcomes, ignore_index=True), self._spent)

    def _try(self, attacker: str, attempt: Attempt, eps: float, undecided: Tensor) -> None:
        aimed = [attempt.against in (None, defence) for defence in DEFENCES]
        rows = undecided[aimed].any(0).nonzero()[:, 0]
        if not len(rows):
            return
        job = attempt.job(self._photos.take(rows.tolist()), eps, self._seed)
        levels = in_levels(eps).removesuffix("/255")
        folder = folder_name(attacker, attempt.name, f"eps{levels}", key=self._runner.key(job))
        made = self._runner.attack({folder: job})[folder]

        fell = set()
        for number, defence in enumerate(DEFENCES):
            if not len(places := undecided[number, rows].nonzero()[:, 0]):
                continue
            shown = defended(made.take(places.tolist()), defence)
            (logits,) = self._runner.logits(self._model, [shown])
            sureness = torch.cat([_confidence(logits[part]) for part in chunks(logits)])
            answers = top_classes(logits)
            for at in (answers != self._labels[rows[places]]).nonzero()[:, 0].tolist():
                image = int(rows[places[at]])
                how = (attempt.name, folder, int(places[at]), int(answers[at]), float(sureness[at]))
                self._falls[defence, image] = _Fall(defence, image, eps, *how)
                self._fell_at[number, image] = eps
                fell.add(image)
        record = record_of(made)
        self._spent.append(
            {"attacker": attacker, "attack": attempt.name, "eps": eps, "folder": folder}
            | {"photos": len(rows), "fooled": len(fell), "passes": record["passes"] * len(rows)}
            | {"stalled": len(record["stalled"])}
        )

    def _outcomes(self, attacker: str) -> pd.DataFrame:
        photos = {
            "image": range(len(self._labels)),
            "file": self._photos.ids,
            "label": self._labels,
        }
        every = pd.concat(
            pd.DataFrame(
                {"attacker": attacker, "defence": defence} | photos | {"clean_prediction": clean}
            )
            for defence, clean in zip(DEFENCES, self._clean, strict=True)
        )
        kinds: dict[str, Any] = {"image": int, "eps": float, "confidence": float}
        kinds |= {"attack": "string", "folder": "string", "row": "Int64", "prediction": "Int64"}
        falls = pd.DataFrame(self._falls.values(), columns=_Fall._fields).astype(kinds)
        return every.merge(falls, "left", ["defence", "image"])


def _confidence(outputs: Tensor) -> Tensor:
    """Exported models often end in a softmax of their own."""
    are_shares = outputs.min() >= 0 and (outputs.sum(1) - 1).abs().max() < 1e-3
    return (outputs if are_shares else outputs.softmax(1)).amax(1)
