"""PGD on wav2vec 2.0, heard by Whisper."""

import re
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from pathlib import Path

import torch
from torch import Tensor

from transfer_lib.core.errors import require
from transfer_lib.modalities.examples import Examples
from transfer_lib.modalities.forms import RATE
from transfer_lib.modalities.recordings import read_recording, resampled
from transfer_lib.studies._lab import Call, Lab, Study
from transfer_lib.studies._voices import PHRASES, SPEAKERS, Voice
from transfer_lib.tasks.speech import speech


@dataclass(frozen=True)
class Transcripts(Study):
    count: int = 6
    steps: int = 80
    snrs: tuple[int, ...] = (20,)
    target: str = "go left"
    whisper_steps: int = 0  # of an attack the other way round
    recordings: str | None = None  # the folder of pocketsphinx's test data; by default, synthetic

    def __call__(self, lab: Lab) -> None:
        clean = self._spoken()[: self.count]
        models = [
            speech.model("facebook/wav2vec2-base-960h", name="wav2vec 2.0"),
            speech.model("openai/whisper-tiny", name="Whisper"),
        ]
        attack: Call = partial(speech.attack, "asr_pgd+mi", data=clean, decay=0.9, **lab.options)
        made = {}
        for snr in self.snrs:
            made[f"targeted, {snr} dB"] = attack(
                models[0], snr=snr, steps=self.steps, target=self.target
            )
            made[f"untargeted, {snr} dB"] = attack(models[0], snr=snr, steps=self.steps // 8)
        if self.whisper_steps:
            made["from Whisper"] = attack(models[1], snr=self.snrs[0], steps=self.whisper_steps)
        lab.score("speech", speech, made, clean, models)
        shown = {"clean": clean} | dict([*made.items()][:2])
        lab.show("sets", [*shown])
        lab.show("models", [each.name for each in models])
        for model in models if lab.sets is None else ():
            judge = speech.judge(model, lab.device)
            for name, data in shown.items():
                lab.show(f"{name}/sound", (data.inputs[0] * 2**15).short())
                lab.show(f"{name}/{model.name}", judge(data[:2]))

    def _spoken(self) -> Examples:
        if self.recordings is None:
            pairs = zip(cycle(map(Voice, SPEAKERS)), PHRASES.values())
            return Examples(
                [_in_a_room(voice.say(sounds, 1.2)) for voice, sounds in pairs], [*PHRASES]
            )
        found = {
            table.parent / f"{stem}.wav": words
            for table in sorted(Path(self.recordings).glob("*/*transcription"))
            for words, stem in re.findall(r"<s>(.*)</s> \((.*)\)", table.read_text())
            if (table.parent / f"{stem}.wav").exists()
        }
        require(found, f"{self.recordings} has no recordings. Install pocketsphinx-testdata.")
        return Examples(
            [*map(read_recording, found)], [*found.values()], [each.name for each in found]
        )


def _in_a_room(sound: Tensor) -> Tensor:
    """With a faint hiss, since no microphone gives pure silence."""
    return resampled((sound + 0.002 * torch.randn_like(sound)).numpy(), RATE)


STUDY = Transcripts()
