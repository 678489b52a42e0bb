"""Three objects to print an image on. Each faces the camera along -z and spans about [-1, 1]."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Mesh:
    corners: np.ndarray  # (faces, 3 corners, xyz), with y pointing down
    uv: np.ndarray  # (faces, 3 corners, 2): the place in the image, from 0 to 1
    printed: np.ndarray  # (faces,): whether a face shows the image, or the object's own colour


def sheet(points: Any, printed: bool) -> Mesh:
    """Triangles over a (rows, columns, xyz) grid of points, with the image stretched across it."""
    points = np.asarray(points, dtype=float)
    v, u = np.meshgrid(*(np.linspace(0, 1, side) for side in points.shape[:2]), indexing="ij")
    grid = np.dstack([points, u, v])
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, :-1], grid[1:, 1:]
    faces = np.stack([a, b, c, b, d, c], axis=2).reshape(-1, 3, 5)
    return Mesh(faces[..., :3], faces[..., 3:], np.full(len(faces), printed))


def joined(*meshes: Mesh) -> Mesh:
    parts = ((each.corners, each.uv, each.printed) for each in meshes)
    return Mesh(*map(np.concatenate, zip(*parts, strict=True)))


def _slab(width: float, depth: float, spine: float = 0.0) -> Mesh:
    """A printed front and plain sides, the left one bulging by `spine`. It needs no back."""
    ring = [(-width, -1), (width, -1), (width, 1), (-width, 1)]
    front = sheet([[(x, y, -depth) for x in (-width, width)] for y in (-1, 1)], True)
    sides = sheet([[(x, y, z) for x, y in ring] for z in (-depth, depth)], False)
    profile = [(-width, -depth), (-width - spine, 0), (-width, depth)]
    return joined(front, sides, sheet([[(x, y, z) for x, z in profile] for y in (-1, 1)], False))


def _pillow() -> Mesh:
    y, x = np.meshgrid(*[np.linspace(-1, 1, 5)] * 2, indexing="ij")
    puff = np.sqrt((1 - x**2) * (1 - y**2))
    return sheet(np.dstack([x * (0.9 + 0.1 * y**2), y * (0.9 + 0.1 * x**2), -0.35 * puff]), True)


MESHES = {"package": _slab(1.0, 0.4), "book": _slab(0.85, 0.15, spine=0.1), "pillow": _pillow()}
