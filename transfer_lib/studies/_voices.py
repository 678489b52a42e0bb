"""Synthetic speech, from Piper's voices. Phrases are given in IPA, so no phonemiser is needed."""

from pathlib import Path

import numpy as np
from torch import Tensor

from transfer_lib.core.files import read_json
from transfer_lib.modalities.recordings import resampled

SPEAKERS = ("ljspeech", "john")
# ruff: noqa: RUF001
DIGITS = {
    "zero": "zˈiəɹoʊ", "one": "wˈʌn", "two": "tˈuː", "three": "θɹˈiː", "four": "fˈoːɹ",
    "five": "fˈaɪv", "six": "sˈɪks", "seven": "sˈɛvən", "eight": "ˈeɪt", "nine": "nˈaɪn",
}  # fmt: skip
PHRASES = {
    "the tea is cold": "ðə tˈiː ɪz kˈoʊld",
    "we walked home": "wiː wˈɔːkt hˈoʊm",
    "she likes music": "ʃiː lˈaɪks mjˈuːzɪk",
    "it will rain soon": "ɪt wɪl ɹˈeɪn sˈuːn",
    "the cat is asleep": "ðə kˈæt ɪz ɐslˈiːp",
    "bring me a book": "bɹˈɪŋ mˌiː ɐ bˈʊk",
    "the bread is fresh": "ðə bɹˈɛd ɪz fɹˈɛʃ",
    "he found the key": "hiː fˈaʊnd ðə kˈiː",
}


class Voice:
    def __init__(self, speaker: str) -> None:
        import onnxruntime
        from huggingface_hub import hf_hub_download

        stem = f"en/en_US/{speaker}/medium/en_US-{speaker}-medium.onnx"
        network, facts = (
            hf_hub_download("rhasspy/piper-voices", each) for each in (stem, f"{stem}.json")
        )
        self._facts = read_json(Path(facts))
        self._session = onnxruntime.InferenceSession(network, providers=["CPUExecutionProvider"])

    def say(self, sounds: str, slowness: float = 1.0) -> Tensor:
        numbers = self._facts["phoneme_id_map"]
        ids = [number for symbol in f"^_{'_'.join(sounds)}_._$" for number in numbers[symbol]]
        # With no noise of its own, the voice says a phrase the same way every time.
        scales = np.array([0, slowness, 0], np.float32)
        given = {"input": np.array([ids]), "input_lengths": np.array([len(ids)]), "scales": scales}
        samples = self._session.run(None, given)[0].ravel()
        loud = np.flatnonzero(abs(samples) > 0.02 * abs(samples).max())
        samples = samples[max(loud[0] - 1000, 0) : loud[-1] + 1000]
        return resampled(0.5 * samples / abs(samples).max(), self._facts["audio"]["sample_rate"])
