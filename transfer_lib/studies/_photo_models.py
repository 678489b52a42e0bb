"""A second detector and some segmenters for photos, where no pretrained ones can be had."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from transfer_lib.core.resampling import resize
from transfer_lib.modalities.detectors import Detector
from transfer_lib.modalities.examples import Examples
from transfer_lib.modalities.fitting import fit
from transfer_lib.modalities.segmenters import Segmenter, nearest, surprise
from transfer_lib.studies._trunks import Pretrained
from transfer_lib.tasks.detection import detection

DETR = "facebook/detr-resnet-50"


def detr(side: int) -> Detector:
    return detection.model(DETR, size=side, name="DETR")


class _Regridded(nn.Module):
    """A trunk's map on DETR's grid, with each cell's four quarters as channels."""

    def __init__(self, trunk: Pretrained) -> None:
        super().__init__()
        self.trunk = trunk

    def forward(self, images: Tensor) -> list[Tensor]:
        rows, columns = (-(-side // 32) for side in images.shape[2:])
        maps = self.trunk(resize(images, (28 * rows, 28 * columns)))
        return [F.pixel_unshuffle(resize(maps, (2 * rows, 2 * columns)), 2)]


def stitched(
    teacher: Detector, source: str, name: str, photos: Tensor, device: torch.device
) -> Detector:
    """DETR's transformer on another backbone, joined by a ridge regression that needs no labels."""
    student: Any = deepcopy(teacher).to(device).requires_grad_(False)
    body, trunk = student.network.model, _Regridded(Pretrained(source)).to(device)
    gram: Any = 0
    moment: Any = 0
    squares: Any = 0
    for images in photos.split(8):
        inputs = student.preprocess(images.to(device))
        wanted = body.input_projection(body.backbone.model(inputs)[-1])
        given, wanted = (
            each.permute(0, 2, 3, 1).flatten(0, 2) for each in (trunk(inputs)[0], wanted)
        )
        given = F.pad(given, (0, 1), value=10)
        gram, moment = gram + (given.T @ given).double(), moment + (given.T @ wanted).double()
        squares += wanted.double().square().sum(0)
    ridge = 100 * gram.diagonal()[:-1].mean() / gram[-1, -1] * 100
    weights = torch.linalg.solve(gram + ridge * torch.eye(len(gram), device=device), moment).float()
    # A regression shrinks towards the mean, which DETR reads as nothing there. Undo that.
    count, means = gram[-1, -1] / 100, moment[-1] / gram[-1, -1] * 10
    fitted = (weights.double() * (gram @ weights.double())).sum(0) / count - means**2
    gains = ((squares / count - means**2) / fitted).sqrt().float()
    weights *= gains
    weights[-1] += (1 - gains) * means / 10
    body.backbone.model = trunk
    body.input_projection = nn.Conv2d(len(weights) - 1, weights.shape[1], 1)
    body.input_projection.load_state_dict(
        {"weight": weights[:-1].T[..., None, None], "bias": 10 * weights[-1]}
    )
    student.name, student.from_hub = name, False
    return student.cpu().eval()  # type: ignore[no-any-return]


def segmenter(
    source: str, name: str, data: Examples, side: int, updates: int, device: torch.device
) -> Segmenter:
    """A small head on a frozen trunk."""
    trunk, classes = Pretrained(source), data.classes or ()
    features = trunk.of(torch.stack([resize(each, (side, side)) for each in data.inputs]), device)
    masks = torch.stack([nearest(each, (side // 4, side // 4)) for each in data.truths or ()]).to(
        device
    )
    head = nn.Sequential(
        nn.Conv2d(features.shape[1], 32, 1), nn.BatchNorm2d(32), nn.ReLU(),
        nn.Conv2d(32, 32, 3, padding=1), nn.ReLU(), nn.Conv2d(32, 4 * len(classes), 1),
        nn.PixelShuffle(2),
    ).to(device)  # fmt: skip
    fit(
        head,
        lambda rows: surprise(head(features[rows]), masks[rows]).mean(),
        len(data),
        updates,
        16,
        1e-2,
    )
    return Segmenter(
        nn.Sequential(trunk, head).cpu(), name=name, classes=classes, **trunk.statistics
    )


def filled_boxes(data: Examples, scenes: Sequence[Any]) -> Examples:
    """Object or background, by the ellipse in each of a detector's boxes."""
    masks = []
    for image, scene in zip(data.inputs, scenes, strict=True):
        y, x = ((torch.arange(side) + 0.5) / side for side in image.shape[1:])
        places, sure = torch.cartesian_prod(y, x).flip(1)[:, None], scene.sure()
        inside = ((places - sure.centres) / sure.sides).norm(dim=2) < 0.5
        masks.append(inside.any(1).view(image.shape[1:]).long())
    return Examples(data.inputs, masks, classes=("background", "object"))
