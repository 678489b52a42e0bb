"""Which factors of a small recogniser stop a targeted example from reaching its twin."""

import io
from dataclasses import dataclass
from itertools import product
from zipfile import ZipFile

import torch

from transfer_lib.modalities.examples import Examples
from transfer_lib.modalities.forms import RATE
from transfer_lib.modalities.recordings import read_recording, resampled
from transfer_lib.studies._lab import Lab, Study
from transfer_lib.studies._voices import DIGITS, SPEAKERS, Voice
from transfer_lib.tasks.speech import speech


@dataclass(frozen=True)
class Listeners(Study):
    count: int = 40
    updates: int = 100
    steps: int = 30
    snr: float = 25

    def __call__(self, lab: Lab) -> None:
        training, test = self._digits(lab)
        options = {"count": self.count, "updates": self.updates, "seed": lab.seed}
        lab.add("factors", speech.factors(training, test, self.snr, self.steps, **options))

    def _digits(self, lab: Lab) -> list[Examples]:
        """To train on, and to report on."""
        halves: list[list[tuple[torch.Tensor, str]]] = [[], []]
        if lab.sets:
            with ZipFile(lab.sets / "speech" / "digits.zip") as archive:
                for name in sorted(archive.namelist()):
                    digit, _, take = name.removesuffix(".wav").split("_")
                    sound = read_recording(io.BytesIO(archive.read(name)))
                    halves[int(take) < 5].append((sound, [*DIGITS][int(digit)]))
        else:
            rng = lab.rng("pitch")
            for voice, (word, sounds), test in product(
                map(Voice, SPEAKERS), DIGITS.items(), (0, 1)
            ):
                said = voice.say(sounds, 1 + 0.15 * test).numpy()
                rates = (RATE + 200 * rng.integers(-12, 13, 5)).tolist()
                halves[test] += [(resampled(said, rate), word) for rate in rates]
        return [Examples([a for a, _ in each], [b for _, b in each]) for each in halves]


STUDY = Listeners()
