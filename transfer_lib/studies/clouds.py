"""AdvPC against plain point shifting."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from scipy.spatial.transform import Rotation
from torch import Tensor, nn

from transfer_lib.modalities.clouds import CloudClassifier, pointwise
from transfer_lib.modalities.examples import Examples
from transfer_lib.modalities.fitting import fit
from transfer_lib.studies._lab import Call, Lab, Study
from transfer_lib.tasks.points import points

# Solids of revolution, by the (radius, height) corners of their outlines.
_ARC = np.linspace(0, np.pi, 17)
_OUTLINES = {
    "ball": np.column_stack([np.sin(_ARC), np.cos(_ARC)]),
    "ring": np.column_stack([0.7 + 0.25 * np.sin(2 * _ARC), 0.25 * np.cos(2 * _ARC)]),
    "can": [(0, -0.8), (0.55, -0.8), (0.55, 0.8), (0, 0.8)],
    "cone": [(0, -0.6), (0.75, -0.6), (0, 0.9)],
    "cup": [(0, -0.7), (0.45, -0.7), (0.7, 0.7)],
    "bottle": [(0, -0.9), (0.45, -0.9), (0.45, 0.2), (0.15, 0.5), (0.15, 0.95)],
    "hourglass": [(0.6, -0.8), (0.1, 0), (0.6, 0.8)],
    "bowl": [(0, -0.3), (0.5, -0.25), (0.9, 0.3)],
}


def _lathed(rng: np.random.Generator, count: int = 4096) -> Tensor:
    solids = []
    for outline in map(np.array, _OUTLINES.values()):
        along = np.append(0, np.linalg.norm(np.diff(outline, axis=0), axis=1).cumsum())
        radius, height = (
            np.interp(np.linspace(0, along[-1], 999), along, each) for each in outline.T
        )
        at, angle = (
            rng.choice(999, count, p=radius / radius.sum()),
            rng.uniform(0, 2 * np.pi, count),
        )
        solids.append(
            np.column_stack([radius[at] * np.cos(angle), radius[at] * np.sin(angle), height[at]])
        )
    return torch.tensor(np.array(solids)).float()


def _sampled(solids: Tensor, count: int, size: int, rng: np.random.Generator) -> Examples:
    """Turned, tilted and stretched subsamples, of each solid in turn."""
    labels, clouds = [row % len(solids) for row in range(count)], []
    for label in labels:
        turn = Rotation.from_euler(
            "zx", rng.uniform(-1, 1, 2) * [180, 15], degrees=True
        ).as_matrix()
        chosen = solids[label, rng.choice(solids.shape[1], size, replace=False).tolist()]
        clouds.append(chosen @ torch.tensor(turn.T * rng.uniform(0.85, 1.15, 3)).float())
    return Examples(clouds, labels)


class PointNet(nn.Module):
    """With `neighbours`, each point also reads its edges to them, as in DGCNN."""

    def __init__(self, classes: int, neighbours: int) -> None:
        super().__init__()
        self.neighbours, self.first = neighbours, nn.Linear(3, 32)
        self.edges, self.body = nn.Linear(3, 32, bias=False), pointwise(32, 48, 96)
        self.head = nn.Sequential(nn.BatchNorm1d(96), pointwise(96, 64), nn.Linear(64, classes))

    def forward(self, clouds: Tensor) -> Tensor:
        features = self.first(clouds)
        if self.neighbours:
            with torch.no_grad(), torch.autocast(clouds.device.type, enabled=False):
                nearest = torch.cdist(clouds, clouds).topk(self.neighbours, largest=False).indices
            placed = self.edges(clouds)
            others = placed.gather(1, nearest.flatten(1)[..., None].expand(-1, -1, 32))
            features = features + 4 * (others.unflatten(1, nearest.shape[1:]).amax(2) - placed)
        logits: Tensor = self.head(self.body(features.relu()).amax(1))
        return logits


@dataclass(frozen=True)
class Clouds(Study):
    count: int = 48
    size: int = 128
    training: int = 512
    updates: int = 250
    steps: int = 50
    radii: tuple[float, ...] = (0.05, 0.1, 0.15)

    def __call__(self, lab: Lab) -> None:
        solids = _lathed(lab.rng("solids"))
        if lab.sets:
            solids = torch.stack([*points.load(lab.sets / "shapes3d" / "points.npz").inputs])
        # No point is in both sets.
        taught = _sampled(solids[:, ::2], self.training, self.size, lab.rng("training"))
        clean = _sampled(solids[:, 1::2], self.count, self.size, lab.rng("test"))
        kinds = {"PointNet": 0, "PointNet twin": 0, "edge convolution": 6}
        models = [
            self._classifier(*kind, taught, len(solids), lab.device) for kind in kinds.items()
        ]
        trained = points.train("advpc", models[0], taught, updates=2 * self.updates, **lab.options)
        attack: Call = partial(points.attack, "advpc", models[0], clean, **lab.options)
        made = {}
        for eps in self.radii:
            # The autoencoder's branch doubles a step's cost, so the baseline takes twice the steps.
            made[f"shifting, {eps}"] = attack(eps=eps, gamma=0, steps=2 * self.steps)
            made[f"advpc, {eps}"] = attack(eps=eps, trained=trained, steps=self.steps)
        lab.score("points", points, made, clean, models)
        shown = {"clean": clean} | {
            name: made[f"{name}, {self.radii[1]}"] for name in ("shifting", "advpc")
        }
        lab.show("sets", [*shown])
        for name, data in shown.items():
            lab.show(f"{name}/points", torch.stack([*data.inputs[:5]]).half())
            said = points.judge(models[-1], lab.device)(data[:5]) if lab.sets is None else ()
            lab.show(f"{name}/said", [[*_OUTLINES][each.argmax()] for each in said])

    def _classifier(
        self, name: str, neighbours: int, data: Examples, classes: int, device: torch.device
    ) -> CloudClassifier:
        clouds, labels = (
            torch.stack([*data.inputs]).to(device),
            torch.tensor(data.truths, device=device),
        )
        network = PointNet(classes, neighbours).to(device)

        def loss(rows: Tensor) -> Tensor:
            return F.cross_entropy(
                network(
                    clouds[rows]
                    + 0.12
                    * torch.rand_like(clouds[rows, :1, :1]) ** 2
                    * torch.randn_like(clouds[rows])
                ),
                labels[rows],
            )

        return points.model(fit(network, loss, len(data), self.updates, 16, 5e-3), name=name)


STUDY = Clouds()
