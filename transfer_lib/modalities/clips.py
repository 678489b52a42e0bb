"""Video: its classifiers and its files."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor, nn

from transfer_lib.core.errors import InputError, require
from transfer_lib.core.extras import import_extra
from transfer_lib.core.pixels import Size, from_levels, to_levels
from transfer_lib.modalities.models import TaskModel
from transfer_lib.models.hubs import Loaded, class_names, preprocessing, pretrained

SUFFIXES = frozenset({".mp4", ".mov", ".mkv", ".avi", ".webm", ".m4v", ".mpg", ".mpeg"})
MOST_FRAMES = 10_000
# By content, whatever the suffix. FFmpeg would follow a playlist to other files or hosts.
_CONTAINERS = {"format_whitelist": "mov,matroska,avi,mpeg,mpegts", "protocol_whitelist": "file"}


class ClipClassifier(TaskModel):
    """The network takes (N, frames, 3, H, W), or with `channels_first` (N, 3, frames, H, W)."""

    kind = "a video classifier"

    def __init__(self, network: nn.Module, channels_first: bool = False, **facts: Any) -> None:
        super().__init__(network, **facts)
        self.channels_first = channels_first

    def preprocess(self, images: Tensor) -> Tensor:
        clips = super().preprocess(images.reshape(len(images), -1, 3, *images.shape[2:]))
        return clips.transpose(1, 2) if self.channels_first else clips

    def pixels(self, images: Tensor) -> int:
        return super().pixels(images) * images.shape[1] // 3


def read_clip_classifier(source: str) -> Loaded:
    network = pretrained("AutoModelForVideoClassification", source)
    return network, preprocessing(source) | {"classes": class_names(network)}


def read_clip(path: Path, frames: int, size: Size) -> Tensor:
    """Evenly spaced upright frames, each scaled to cover `size` and cropped at the centre."""
    av = import_extra("av")
    try:
        with av.open(str(path), options=_CONTAINERS) as file:
            count = sum(packet.size > 0 for packet in file.demux(video=0))
        require(count >= frames, f"it has {count} frames, fewer than frames={frames}")
        require(count <= MOST_FRAMES, f"it has over {MOST_FRAMES:,} frames; cut it")
        wanted, kept = set(np.linspace(0, count - 1, frames).round().tolist()), []
        with av.open(str(path), options=_CONTAINERS) as file:
            for number, frame in enumerate(file.decode(video=0)):
                if number in wanted:
                    upright = frame.to_image().rotate(frame.rotation, expand=True)
                    kept.append(
                        np.asarray(ImageOps.fit(upright, size[::-1], Image.Resampling.BICUBIC))
                    )
        require(len(kept) == frames, "some of its frames do not decode")
    except (av.FFmpegError, InputError, OSError, IndexError) as error:
        raise InputError(f"Cannot read the video {path}: {error}.") from error
    return from_levels(torch.from_numpy(np.stack(kept)).permute(0, 3, 1, 2).contiguous())


def write_clip(path: Path, clip: Tensor) -> None:
    """Without loss, since a codec would wipe out part of the perturbation."""
    av = import_extra("av")
    with av.open(str(path), "w", options={"fflags": "+bitexact"}) as file:
        height, width = clip.shape[2:]
        stream = file.add_stream("ffv1", rate=8, height=height, width=width, pix_fmt="bgr0")
        for pixels in to_levels(clip).permute(0, 2, 3, 1).contiguous().numpy():
            file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        file.mux(stream.encode())
