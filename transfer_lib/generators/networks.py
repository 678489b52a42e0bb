"""The two image-to-image networks that generators are built on."""

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Mirror(nn.Module):
    """Reflection padding by slices, whose backward pass is deterministic on a GPU."""

    def __init__(self, reach: int) -> None:
        super().__init__()
        self.reach = reach

    def forward(self, maps: Tensor) -> Tensor:
        # Channels go last, as they are in memory, so that each piece is copied in long runs.
        maps, reach = maps.permute(0, 2, 3, 1), self.reach
        for side in (1, 2):
            before, after = (maps.narrow(side, at, reach).flip(side) for at in (1, -reach - 1))
            maps = torch.cat([before, maps, after], side)
        return maps.permute(0, 3, 1, 2)


def _mirrored(inputs: int, outputs: int, kernel: int, bias: bool = False) -> nn.Module:
    return nn.Sequential(Mirror(kernel // 2), nn.Conv2d(inputs, outputs, kernel, bias=bias))


def _halving(inputs: int, outputs: int) -> nn.Module:
    return nn.Conv2d(inputs, outputs, 3, 2, 1, bias=False)


def _doubling(inputs: int, outputs: int) -> nn.Module:
    return _normed(nn.ConvTranspose2d(inputs, outputs, 3, 2, 1, 1, bias=False), outputs)


def _normed(layer: nn.Module, channels: int) -> nn.Module:
    return nn.Sequential(layer, nn.BatchNorm2d(channels), nn.ReLU(inplace=True))


def joined(maps: Tensor, code: Tensor | None) -> Tensor:
    """The maps, with each number of an image's code as one more channel."""
    if code is None:
        return maps
    tiles = code.to(maps.dtype)[:, None, None].expand(-1, *maps.shape[2:], -1)
    return torch.cat([maps.permute(0, 2, 3, 1), tiles], 3).permute(0, 3, 1, 2)


def tiled(tile: Tensor, like: Tensor) -> Tensor:
    """Repeated to the height and width of `like`."""
    height, width = like.shape[2:]
    counts = math.ceil(height / tile.shape[2]), math.ceil(width / tile.shape[3])
    return tile.repeat(1, 1, *counts)[:, :, :height, :width]


class _Positions(nn.Module):
    """A learned gain and shift for each place, so that convolutions can draw a whole picture."""

    def __init__(self, channels: int, side: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.randn(2, channels, side, side)) if side else None

    def forward(self, maps: Tensor) -> Tensor:
        if self.table is None:
            return maps
        gain, shift = tiled(self.table, maps).to(maps.dtype)
        return torch.add(maps * gain, shift)


def _folded(network: Callable[[Tensor], Tensor], images: Tensor, fold: int, stride: int) -> Tensor:
    """Run on images of any size, with each square of `fold` pixels as one position."""
    height, width = images.shape[2:]
    unit = fold * stride
    spare = [max(-side % unit, 2 * unit - side) for side in (width, height)]
    # Scaled down, or the many channels of a folded image would drown a code beside them.
    inputs = F.pixel_unshuffle(F.pad((images - 0.5) / fold, (0, spare[0], 0, spare[1])), fold)
    outputs = network(inputs.contiguous(memory_format=torch.channels_last))
    return F.pixel_shuffle(outputs, fold)[:, :, :height, :width]


class _Residual(nn.Sequential):
    def __init__(self, width: int, dropout: float) -> None:
        first, second = _mirrored(width, width, 3), _mirrored(width, width, 3)
        super().__init__(_normed(first, width), nn.Dropout(dropout), second, nn.BatchNorm2d(width))

    def forward(self, input: Tensor) -> Tensor:
        change: Tensor = super().forward(input)  # type: ignore[no-untyped-call]
        return input + change


class ResnetBackbone(nn.Module):
    """Johnson et al.'s network: down twice, residual blocks, and up twice."""

    def __init__(
        self, width: int, blocks: int, dropout: float, fold: int, positions: int, code: int = 0
    ) -> None:
        super().__init__()
        self.fold, colours, kernel = fold, 3 * fold**2, 7 if fold == 1 else 3
        self.encoder = nn.ModuleList(
            [
                _normed(_mirrored(colours + code, width, kernel), width),
                _normed(_halving(width + code, 2 * width), 2 * width),
                _normed(_halving(2 * width + code, 4 * width), 4 * width),
            ]
        )
        self.positions = _Positions(4 * width, positions)
        self.decoder = nn.Sequential(
            *(_Residual(4 * width, dropout) for _ in range(blocks)),
            _doubling(4 * width, 2 * width),
            _doubling(2 * width, width),
            _mirrored(width, colours, kernel, bias=True),
        )

    def forward(
        self,
        images: Tensor,
        code: Tensor | None = None,
        between: Callable[[Tensor], Tensor] = lambda maps: maps,
    ) -> Tensor:
        """`code` joins each encoder layer's input, and `between` edits the encoder's output."""

        def network(maps: Tensor) -> Tensor:
            for layer in self.encoder:
                maps = layer(joined(maps, code))
            decoded: Tensor = self.decoder(between(self.positions(maps)))
            return decoded

        return _folded(network, images, self.fold, 4)


class UNet(nn.Module):
    """Down three times and up again, with skip connections."""

    def __init__(
        self, width: int, fold: int, positions: int, channels: int = 3, code: int = 0
    ) -> None:
        super().__init__()
        self.fold, wide = fold, 2 * width
        self.down = nn.ModuleList(
            [
                _halving(channels * fold**2 + code, width),
                nn.Sequential(_halving(width + code, width), nn.BatchNorm2d(width)),
                _halving(width + code, wide),
            ]
        )
        self.positions = _Positions(wide, positions)
        self.up = nn.ModuleList(_doubling(wide, width) for _ in self.down)
        self.out = nn.Conv2d(width, 3 * fold**2, 3, padding=1, bias=False)

    def forward(self, images: Tensor, code: Tensor | None = None) -> Tensor:
        def network(maps: Tensor) -> Tensor:
            skips = []
            for layer in self.down:
                maps = F.leaky_relu(layer(joined(maps, code)), 0.2)
                skips.append(maps)
            maps = self.up[0](self.positions(skips.pop()))
            for layer in self.up[1:]:
                maps = layer(torch.cat([maps, skips.pop()], 1))
            decoded: Tensor = self.out(maps)
            return decoded

        return _folded(network, images, self.fold, 8)
