"""Random draws that depend on the seed and the image, and on nothing else."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor


def sent(values: Tensor, device: torch.device) -> Tensor:
    """Copy from the host without waiting for a GPU."""
    return (values.pin_memory() if device.type == "cuda" else values).to(device, non_blocking=True)


class Draws:
    """One stream per image, for one purpose. Streams for other purposes are independent of it."""

    def __init__(
        self, seed: int, purpose: str, keys: Sequence[bytes], device: torch.device
    ) -> None:
        self._device = device
        self._seeds = [
            int.from_bytes(hashlib.sha256(f"{seed}/{purpose}/".encode() + key).digest()[:8])
            for key in keys
        ]

    def each(self, draw: Callable[[np.random.Generator], Sequence[float]]) -> Tensor:
        """A few numbers per image, (N, k), from `draw` called with each image's generator."""
        return sent(torch.tensor(self.on_host(draw), dtype=torch.float32), self._device)

    def on_host[T](self, draw: Callable[[np.random.Generator], T]) -> list[T]:
        return [draw(generator) for generator in self._host]

    def uniform_like(self, images: Tensor, low: float = 0.0, high: float = 1.0) -> Tensor:
        return self._fill(images, lambda row, rng: row.uniform_(low, high, generator=rng))

    def normal_like(self, images: Tensor) -> Tensor:
        return self._fill(images, lambda row, rng: row.normal_(generator=rng))

    def _fill(self, images: Tensor, fill: Callable[[Tensor, torch.Generator], Tensor]) -> Tensor:
        values = images.new_empty(images.shape)
        for row, generator in zip(values, self._on_device, strict=True):
            fill(row, generator)
        return values

    @cached_property
    def _host(self) -> list[np.random.Generator]:
        return [np.random.default_rng(seed) for seed in self._seeds]

    @cached_property
    def _on_device(self) -> list[torch.Generator]:
        device = "cpu" if self._device.type == "meta" else self._device
        return [torch.Generator(device).manual_seed(seed) for seed in self._seeds]
