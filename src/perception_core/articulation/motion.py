"""How a part moves: as displacements in the arm's base frame, which carry anything fixed to the part along."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from perception_core.geometry import Floats, inverse, transform


class Motion(Protocol):
    def at(self, opening: float) -> Floats:
        """The displacement from closed, after so many radians or metres."""

    def opening(self, closed: Floats, now: Floats) -> float:
        """How far a pose on the part has come."""


@dataclass(frozen=True)
class Hinge:
    """Opens by the right-hand rule about `direction`."""

    point: Floats
    direction: Floats

    def at(self, opening: float) -> Floats:
        turn = Rotation.from_rotvec(opening * self.direction)
        return transform(self.point - turn.apply(self.point), turn)

    def opening(self, closed: Floats, now: Floats) -> float:
        start, end = self.spoke(closed[:3, 3]), self.spoke(now[:3, 3])
        return float(np.arctan2(np.cross(start, end) @ self.direction, start @ end))

    def spoke(self, points: Floats) -> Floats:
        """From the axis straight out to each point."""
        offsets = points - self.point
        return np.asarray(offsets - np.multiply.outer(offsets @ self.direction, self.direction))

    def beside(self, corners: Floats, beyond: float = 0.03) -> Floats:
        """The two ends of the stretch of the axis that runs along these points."""
        along = (corners - self.point) @ self.direction
        return self.point + np.outer((along.min() - beyond, along.max() + beyond), self.direction)


@dataclass(frozen=True)
class Slide:
    direction: Floats

    def at(self, opening: float) -> Floats:
        return transform(opening * self.direction)

    def opening(self, closed: Floats, now: Floats) -> float:
        return float((now - closed)[:3, 3] @ self.direction)


class Replay:
    """Along poses (m, 4, 4) that start at the identity, in `base_T_frame`. It opens by the path's length."""

    def __init__(self, base_T_frame: Floats, poses: Floats) -> None:
        self._frame = base_T_frame
        self._lengths = np.append(0, np.cumsum(np.linalg.norm(np.diff(poses[:, :3, 3], axis=0), axis=1)))
        turns = Rotation.from_matrix(poses[:, :3, :3]).as_rotvec()
        self._spline = CubicSpline(self._lengths, np.hstack([poses[:, :3, 3], turns]))

    def at(self, opening: float) -> Floats:
        shift, turn = self._spline(opening).reshape(2, 3)
        return self._frame @ transform(shift, Rotation.from_rotvec(turn)) @ inverse(self._frame)

    def opening(self, closed: Floats, now: Floats) -> float:
        gaps = [np.linalg.norm((self.at(length) @ closed - now)[:3, 3]) for length in self._lengths]
        return float(self._lengths[np.argmin(gaps)])
