"""The rigid things in a scene, each a stretched copy of one of three meshes."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from perception_core.cloth.parts import Part

SHAPES = ("capsule", "cylinder", "box")
_SIDES = 10


class Finish(IntEnum):
    PLAIN = 0
    TABLE_TEXTURE = 1
    SPARE_TEXTURE = 2


@dataclass(frozen=True)
class Material:
    colour: ArrayLike  # sRGB, 0..1
    part: Part = Part.BACKGROUND
    gloss: float = 0.1
    finish: Finish = Finish.PLAIN


def unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True) + 1e-18))


def shape_mesh(shape: str) -> np.ndarray:
    """Triangles as rows of offset (3), normal (3) and end (0 at the solid's start, 1 at its end)."""
    if shape == "capsule":
        latitudes = [(np.radians(angle), 0) for angle in (-90, -45, 0)] + [(np.radians(a), 1) for a in (0, 45, 90)]
        rings = [(np.cos(angle), np.sin(angle), np.cos(angle), np.sin(angle), end) for angle, end in latitudes]
    else:
        rings = [(0, 0, 0, -1, 0), (1, 0, 0, -1, 0), (1, 0, 1, 0, 0), (1, 0, 1, 0, 1), (1, 0, 0, 1, 1), (0, 0, 0, 1, 1)]
    sides, reach = (4, 2**0.5) if shape == "box" else (_SIDES, 1.0)
    rows = []
    for ring, side in np.ndindex(len(rings) - 1, sides):
        for up, around in ((0, 0), (0, 1), (1, 1), (0, 0), (1, 1), (1, 0)):
            radius, height, outward, upward, end = rings[ring + up]
            angle = 2 * np.pi * (side + around + 0.5) / sides
            facing = 2 * np.pi * (side + 1) / sides if shape == "box" else angle
            offset = reach * radius * np.cos(angle), reach * radius * np.sin(angle), height
            rows.append([*offset, outward * np.cos(facing), outward * np.sin(facing), upward, end])
    return np.array(rows, np.float32)


class Solids:
    """A list of solids to draw; metres, world frame."""

    def __init__(self) -> None:
        self._rows: dict[str, list[list[float]]] = {shape: [] for shape in SHAPES}

    def copy(self) -> "Solids":
        other = Solids()
        other._rows = {shape: list(rows) for shape, rows in self._rows.items()}
        return other

    def add(
        self,
        shape: str,
        start: ArrayLike,
        end: ArrayLike,
        radius: float,
        material: Material,
        taper: float = 1.0,
        flatness: float = 1.0,
        across: ArrayLike = (1.0, 0.013, 0.007),
    ) -> None:
        """`radius` is measured along `across`, and is `flatness` times that the other way; `taper` scales the end."""
        vectors = np.concatenate([start, end, across, material.colour]).tolist()
        self._rows[shape].append([*vectors, radius, flatness, taper, material.gloss, material.finish, material.part])

    def instances(self, shape: str) -> np.ndarray:
        """Rows of start, end, three scaled axes, colour, then taper, gloss, finish and part."""
        rows = np.array(self._rows[shape], np.float32).reshape(-1, 18)
        start, end, across, colour, radius, flatness, rest = np.split(rows, [3, 6, 9, 12, 13, 14], axis=1)
        z = unit(end - start)
        y = unit(np.cross(z, across))
        axes = np.cross(y, z) * radius, y * radius * flatness, z * radius * np.minimum(flatness, 1)
        return np.hstack([start, end, *axes, colour, rest]).astype(np.float32)
