"""Boxes, cylinders and spheres, as a cell file gives them."""

from itertools import product
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from perception_core.config import Pose, Positive, Strict
from perception_core.geometry import Floats, inverse, moved

_LARGEST_PIECE = 0.04
_MOST_PIECES_A_SIDE = 8


class Cylinder(Strict):
    radius: Positive
    length: Positive
    """Along the shape's z axis."""


class Shape(Pose):
    """Centred on its pose, with exactly one of `box` (its three sides), `cylinder` and `sphere` (its radius)."""

    box: tuple[Positive, Positive, Positive] | None = None
    cylinder: Cylinder | None = None
    sphere: Positive | None = None

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if sum(kind is not None for kind in (self.box, self.cylinder, self.sphere)) != 1:
            raise ValueError("give exactly one of box, cylinder and sphere")
        return self

    @property
    def half_size(self) -> Floats:
        """Of the box or cylinder. A sphere is a box of no size, rounded."""
        if self.cylinder:
            return np.array([self.cylinder.radius, self.cylinder.radius, self.cylinder.length / 2])
        return np.array(self.box or (0, 0, 0)) / 2

    def contains(self, points: Floats, margin: float = 0.0) -> NDArray[np.bool_]:
        """For points (..., 3) in the shape's parent frame."""
        local, half = np.abs(moved(inverse(self.matrix()), points)), self.half_size
        if self.cylinder:
            local, half = np.stack([np.hypot(local[..., 0], local[..., 1]), local[..., 2]], axis=-1), half[1:]
        return np.asarray(np.linalg.norm(np.maximum(local - half, 0), axis=-1) <= (self.sphere or 0) + margin)

    def enclosing_spheres(self) -> Floats:
        """(m, 4): centres in the shape's parent frame, and radii. Together they hold all of the shape."""
        if self.sphere:
            return np.array([[*self.position, self.sphere]])
        half = self.half_size
        pieces = np.clip(np.ceil(2 * half / _LARGEST_PIECE), 1, _MOST_PIECES_A_SIDE).astype(int)
        if self.cylinder:
            pieces[:2] = 1
        piece = half / pieces
        radius = np.linalg.norm(piece[1:] if self.cylinder else piece)
        centres = (2 * np.array(list(product(*map(range, pieces)))) + 1) * piece - half
        pose = self.matrix()
        return np.column_stack([centres @ pose[:3, :3].T + pose[:3, 3], np.full(len(centres), radius)])
