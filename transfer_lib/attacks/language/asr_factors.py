"""Which parts of a recogniser stop transfer? Train twins, and change one factor at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from transfer_lib.core.errors import require
from transfer_lib.core.runtime import Device, choose_device, isolated
from transfer_lib.engine.recipe import Method
from transfer_lib.modalities.examples import Examples
from transfer_lib.modalities.fitting import fit
from transfer_lib.modalities.forms import RATE
from transfer_lib.modalities.recognisers import Recogniser, plain_words, power

_SLOT = RATE * 64 // 100  # each word is cut or padded to this
_WINDOW, _HOP, _BANDS, _CEPSTRA, _WIDTH = 320, 320, 40, 13, 64


@dataclass(frozen=True)
class Design:
    front: str = "spectrum"  # or "waveform" or "mfcc"
    recurrent: bool = False
    sequence: bool = False  # an output for each frame, not one label
    vocabulary: float = 0.5  # the share of the words
    length: int = 1


_BASE = Design()
DESIGNS = {
    "base": _BASE,
    "raw waveform": replace(_BASE, front="waveform"),
    "MFCC": replace(_BASE, front="mfcc"),
    "recurrent": replace(_BASE, recurrent=True),
    "all words": replace(_BASE, vocabulary=1),
    "sequence output": replace(_BASE, sequence=True),
    "three words": replace(_BASE, sequence=True, length=3),
}


class Listener(nn.Module):
    bands: Tensor

    def __init__(self, design: Design, words: int) -> None:
        from scipy.fft import dct

        super().__init__()
        self.design, frequencies = design, np.linspace(0, RATE / 2, _WINDOW // 2 + 1)
        edges = 700 * np.expm1(np.linspace(0, np.log1p(4000 / 700), _BANDS + 2))
        bands = [np.interp(frequencies, edges[at : at + 3], [0, 1, 0]) for at in range(_BANDS)]
        self.register_buffer("bands", torch.tensor(np.array(bands)).float().T)
        self.register_buffer(
            "cosines", torch.tensor(dct(np.eye(_BANDS), norm="ortho")[:, :_CEPSTRA]).float()
        )
        self.filters = nn.Conv1d(1, _BANDS, 64, 32, 32)
        inputs = {"spectrum": _WINDOW // 4 + 1, "mfcc": _CEPSTRA, "waveform": _BANDS}[design.front]
        self.body = nn.Sequential(
            nn.BatchNorm1d(inputs),
            nn.Conv1d(inputs, _WIDTH, 5, 2, 2), nn.BatchNorm1d(_WIDTH), nn.ReLU(),
            nn.Conv1d(_WIDTH, _WIDTH, 5, 2, 2), nn.BatchNorm1d(_WIDTH), nn.ReLU(),
        )  # fmt: skip
        self.memory = nn.GRU(_WIDTH, _WIDTH // 2, batch_first=True, bidirectional=True)
        self.head = nn.Linear(_WIDTH, words + 1)

    def front(self, sound: Tensor) -> Tensor:
        """(N, features, frames)."""
        sound = F.layer_norm(sound, sound.shape[1:])
        if self.design.front == "waveform":
            return (F.avg_pool1d(self.filters(sound[:, None]).abs(), _HOP // 32) + 0.01).log()
        spectrum = power(sound, _WINDOW, _HOP)
        if self.design.front == "mfcc":
            return ((spectrum @ self.bands + 1).log() @ self.get_buffer("cosines")).mT
        return (spectrum[..., : _WINDOW // 4 + 1] + 1).log().mT

    def forward(self, sound: Tensor) -> Tensor:
        states = self.body(self.front(sound)).mT
        if self.design.recurrent:
            with torch.backends.cudnn.flags(
                enabled=False
            ):  # whose RNN has no backward pass in eval
                states = self.memory(states)[0]
        logits: Tensor = self.head(states if self.design.sequence else states.mean(1, keepdim=True))
        return logits


class _Phrases:
    """Random phrases, joined from recordings of single words."""

    def __init__(self, data: Examples, words: list[str], length: int) -> None:
        said = [plain_words(each) for each in data.truths or ()]
        rows = [row for row, word in enumerate(said) if word in words]
        require(rows, f"A set has no recording of {', '.join(words)}.")
        sounds = (torch.as_tensor(data.inputs[row]).float()[:_SLOT] for row in rows)
        self.sounds = torch.stack([F.pad(each, (0, _SLOT - len(each))) for each in sounds])
        self.said, self.length = [said[row] for row in rows], length

    def starting_with(self, rows: Tensor) -> tuple[Tensor, list[str]]:
        rest = torch.randint(len(self.said), (len(rows), self.length - 1))
        chosen = torch.cat([rows[:, None], rest], 1)
        texts = [" ".join(self.said[each] for each in row) for row in chosen.tolist()]
        return self.sounds[chosen].flatten(1), texts


def twins(
    training: Examples,
    test: Examples,
    updates: int = 1000,
    count: int = 100,
    seed: int = 0,
    device: Device = None,
) -> Iterator[tuple[str, list[Recogniser], Examples, list[str]]]:
    """For each design: two recognisers that differ only in seed, test phrases, and targets."""
    require(training.truths and test.truths, "Both sets need transcripts.")
    known = sorted({plain_words(each) for each in training.truths or ()})
    require(
        len(known) >= 4 and " " not in "".join(known), "Give four different single words or more."
    )
    where = choose_device(device)
    for name, design in DESIGNS.items():
        words = known[: int(len(known) * design.vocabulary)]
        lessons, tests = (_Phrases(each, words, design.length) for each in (training, test))
        pair = [_trained(design, words, lessons, updates, 2 * seed + n, where) for n in (0, 1)]
        pair[0].name, pair[1].name = "surrogate", "twin"
        with isolated(where, seed):
            sounds, texts = tests.starting_with(torch.randperm(len(tests.said))[:count])
            shifts = torch.randint(1, len(words), (len(texts), design.length)).tolist()
        aims = [
            " ".join(
                words[(words.index(word) + by) % len(words)]
                for word, by in zip(text.split(), row, strict=True)
            )
            for text, row in zip(texts, shifts, strict=True)
        ]
        yield name, pair, Examples(list(sounds), texts), aims


def _trained(
    design: Design,
    words: list[str],
    lessons: _Phrases,
    updates: int,
    seed: int,
    device: torch.device,
) -> Recogniser:
    with isolated(device, seed):
        model = Recogniser(Listener(design, len(words)), ["<blank>", *words], name="").to(device)

        def loss(rows: Tensor) -> Tensor:
            sounds, texts = lessons.starting_with(rows)
            sounds = sounds.roll(int(torch.randint(-400, 1200, ())), 1)
            sounds = sounds + 0.03 * sounds.std(1, keepdim=True) * torch.randn(sounds.shape[1])
            return model.loss(model.logits(sounds.to(device)), texts).mean()

        return fit(model, loss, len(lessons.said), updates, 16, 1e-2)


METHOD = Method(
    id="asr_factors",
    name="Factors of transfer in speech",
    parts=(),
    own_call=twins,
    section="5.2",
    paper="Abdullah et al. 2021, ICLR 2022",
    fidelity="scaled down",
    note="It is an ablation, not an attack: tl.speech.factors runs asr_pgd on each pair of twins. "
    "The networks are small, and we could not check the designs against the paper.",
)
