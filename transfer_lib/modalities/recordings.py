"""Sound files, as mono 16-bit samples at 16 kHz."""

from pathlib import Path
from typing import IO, Any

import numpy as np
import torch
from torch import Tensor

from transfer_lib.core.errors import InputError, require
from transfer_lib.core.extras import import_extra
from transfer_lib.modalities.balls import SAMPLE_LEVELS
from transfer_lib.modalities.forms import MOST_SECONDS, RATE

SUFFIXES = frozenset({".wav", ".flac", ".ogg", ".mp3", ".aif", ".aiff"})


def read_recording(path: Path | IO[bytes]) -> Tensor:
    soundfile = import_extra("soundfile")
    try:
        with soundfile.SoundFile(path) as file:
            rate = file.samplerate
            require(file.frames <= MOST_SECONDS * rate, f"it lasts over {MOST_SECONDS} s; cut it")
            samples = file.read(always_2d=True).mean(1)
    except (soundfile.SoundFileError, InputError, OSError) as error:
        raise InputError(f"Cannot read the recording {path}: {error}") from error
    return resampled(samples, rate)


def resampled(samples: Any, rate: int) -> Tensor:
    from scipy.signal import resample_poly

    levels = np.rint(resample_poly(samples, RATE, rate) * SAMPLE_LEVELS) + 0.0  # a file has no -0
    return torch.tensor(levels.clip(-SAMPLE_LEVELS, SAMPLE_LEVELS - 1) / SAMPLE_LEVELS).float()


def write_recording(path: Path, sound: Tensor) -> None:
    levels = (sound * SAMPLE_LEVELS).round().clamp(-SAMPLE_LEVELS, SAMPLE_LEVELS - 1)
    import_extra("soundfile").write(path, levels.short().numpy(), RATE, "PCM_16")
