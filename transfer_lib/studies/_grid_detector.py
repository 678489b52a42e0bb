"""A small one-stage detector: each cell answers for the object whose centre it holds."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from transfer_lib.modalities.detectors import Detector
from transfer_lib.modalities.examples import Examples
from transfer_lib.modalities.fitting import fit
from transfer_lib.studies._trunks import WIDTH, small_trunk


class GridDetector(nn.Module):
    def __init__(self, kind: str, classes: int) -> None:
        super().__init__()
        self.trunk, self.head = small_trunk(kind), nn.Conv2d(WIDTH, 4 + classes + 1, 1)

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        maps = self.head(self.trunk(images)).float()
        y, x = ((torch.arange(n, device=maps.device) + 0.5) / n for n in maps.shape[2:])
        cells, rows = torch.cartesian_prod(y, x).flip(1), maps.flatten(2).mT
        boxes = torch.cat([cells + rows[..., :2] / 16, (rows[..., 2:4] / 4 - 0.7).sigmoid()], 2)
        return {"logits": rows[..., 4:], "pred_boxes": boxes}


def _spoiled(images: Tensor) -> Tensor:
    """With noise and stray squares, so that neither is an attack by itself."""
    count, side = len(images), images.shape[3]
    noisy = images + 0.13 * torch.rand_like(images[:, :1, :1, :1]) * torch.randn_like(images)
    stray = torch.rand_like(images).lerp(torch.rand_like(images[..., :1, :1]), 0.6)
    offsets = torch.arange(side) - torch.randint(side, (2, count, 8, 1))
    rows, columns = (offsets.abs() < side / 16).float().to(images.device)
    return torch.where((rows.mT @ columns)[:, None] > 0, stray, noisy.clamp(0, 1))


def grid_detector(
    name: str, kind: str, data: Examples, updates: int, device: torch.device
) -> Detector:
    names, images = data.classes or (), torch.stack([*data.inputs]).to(device)
    cells = images.shape[3] // 8
    labels, boxes = (
        torch.full((len(data), cells**2), len(names)),
        torch.zeros(len(data), cells**2, 4),
    )
    for row, scene in enumerate(data.truths or ()):
        places = ((scene.centres * cells).long() * torch.tensor([1, cells])).sum(1)
        labels[row, places] = torch.tensor([names.index(each) for each in scene.labels])
        boxes[row, places] = torch.cat([scene.centres, scene.sides], 1)
    labels, boxes = labels.to(device), boxes.to(device)
    model = Detector(
        GridDetector(kind, len(names)), name=name, classes=names, mean=0.5, std=0.2
    ).to(device)

    def loss(rows: Tensor) -> Tensor:
        inputs = model.preprocess(_spoiled(images[rows]))[:, torch.randperm(3)]
        found = model.network(inputs * (1 - 2 * torch.randint(2, (len(rows), 3, 1, 1))).to(device))
        there = labels[rows] < len(names)
        naming = F.cross_entropy(
            found["logits"].flatten(0, 1), labels[rows].flatten(), reduction="none"
        )
        placing: Tensor = (found["pred_boxes"] - boxes[rows]).abs().sum(2)
        return (
            naming.view_as(there) * (0.3 + 0.7 * there) + 5 * placing * there
        ).sum() / there.sum()

    return fit(model, loss, len(data), updates, 16, 1e-2)
