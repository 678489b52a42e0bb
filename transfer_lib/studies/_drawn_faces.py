"""Cartoon faces, drawn differentiably from numbers. They are of nobody."""

import torch
from torch import Tensor, nn

from transfer_lib.core.pixels import from_levels

IDENTITY = 9  # the first numbers: build, colouring, and the places of eyes, nose and mouth
ATTRIBUTES = ("smile", "glasses", "moustache", "blush", "tan")
SIDE = 48


class Painter(nn.Module):
    """From (N, 14) numbers, each about as large as a Gaussian's, to images."""

    def forward(self, latents: Tensor) -> Tensor:
        values = (latents / 1.5).tanh().T[..., None, None, None]
        width, tone, hair, redness, fringe, apart, eye, nose, lips = values[:IDENTITY]
        smile, glasses, moustache, blush, tan = values[IDENTITY:]
        steps = torch.linspace(-1, 1, SIDE, device=latents.device)
        y, x = steps[:, None], steps.abs()

        def rgb(*levels: int) -> Tensor:
            return from_levels(torch.tensor(levels, device=latents.device))[:, None, None]

        def oval(
            left: Tensor | float, top: Tensor | float, across: Tensor | float, down: Tensor | float
        ) -> Tensor:
            reach = (((x - left) / across) ** 2 + ((y - top) / down) ** 2 + 1e-6).sqrt()
            return ((1 - reach) * 60 * (across * down) ** 0.5).sigmoid()

        skin = rgb(205, 160, 130) * (0.9 + 0.25 * tone - 0.12 * tan)
        locks = rgb(110, 80, 55) * (1 + 0.7 * hair) + redness * rgb(45, 0, 0)
        eyes, face = 0.27 + 0.07 * apart, 0.62 + 0.12 * width
        layers = [
            (locks, oval(0, -0.15, face + 0.13, 0.78)),
            (skin, oval(0, 0.1, face, 0.78) * ((y + 0.42 + 0.15 * fringe) * 30).sigmoid()),
            (rgb(225, 90, 95), oval(0.38, 0.25, 0.16, 0.12) * 0.7 * (4 * blush - 2).sigmoid()),
            (rgb(250, 250, 250), oval(eyes, -0.08, 0.12, 0.085 + 0.03 * eye)),
            (rgb(35, 45, 70), oval(eyes, -0.08, 0.055, 0.06)),
            (0.75 * skin, oval(0, 0.17, 0.07, 0.12 + 0.06 * nose)),
            (0.6 * locks, oval(0, 0.38, 0.24, 0.055) * (6 * moustache - 3).sigmoid()),
            (rgb(160, 55, 60), oval(0, 0.56 - 1.5 * smile * x**2, 0.22 + 0.07 * lips, 0.055)),
            (
                rgb(20, 20, 20),
                (oval(eyes, -0.08, 0.21, 0.19) - oval(eyes, -0.08, 0.16, 0.14)).clamp_min(0)
                * (6 * glasses - 3).sigmoid(),
            ),
        ]
        image = rgb(200, 215, 225).expand(len(latents), 3, SIDE, SIDE)
        for colour, cover in layers:
            image = image + cover * (colour - image)
        return image.clamp(0, 1)
