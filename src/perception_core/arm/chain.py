"""A serial arm's kinematics."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from perception_core.arm.compiled import helper, kernel
from perception_core.arm.vectors import column, cross, minus
from perception_core.errors import InputError
from perception_core.geometry import Floats, wrap_angle


@dataclass(frozen=True, eq=False)
class Chain:
    """n joints from a base to a tip. Each joint turns about, or slides along, the z axis of its own frame."""

    names: tuple[str, ...]
    offsets: Floats
    """(n + 1, 4, 4): each joint's frame in the one before it at zero position, and last the tip's."""
    sliding: NDArray[np.bool_]
    links: dict[str, tuple[int, Floats]]
    """For each link: the joint that carries it (-1 for none), and its pose in that joint's frame."""
    lower: Floats
    """Minus infinity for a continuous joint."""
    upper: Floats
    max_velocity: Floats

    @cached_property
    def continuous(self) -> NDArray[np.bool_]:
        return np.isinf(self.lower)

    def difference(self, goal: Floats, start: Floats) -> Floats:
        """`goal - start`, the short way round for continuous joints."""
        return np.where(self.continuous, wrap_angle(goal - start), goal - start)

    def checked(self, positions: ArrayLike) -> Floats:
        """As kernels need them. They do not check an array's bounds."""
        positions = np.ascontiguousarray(positions, float)
        if positions.shape[-1] != len(self.names):
            raise InputError(f"give one position for each of {', '.join(self.names)}, not {positions.shape[-1]}")
        return positions

    def frames(self, positions: ArrayLike) -> Floats:
        """For positions (..., n): every joint's frame and last the tip's, in the base frame, (..., n + 1, 4, 4)."""
        positions = self.checked(positions)
        frames = _all_frames(self.offsets, self.sliding, positions.reshape(-1, len(self.names)))
        return frames.reshape(*positions.shape[:-1], *self.offsets.shape)

    def tip(self, positions: ArrayLike) -> Floats:
        return self.frames(positions)[..., -1, :, :]

    def jacobian(self, positions: ArrayLike) -> Floats:
        """(6, n): the tip's linear velocity, then its angular velocity, both along the base's axes."""
        return _jacobian(self.frames(self.checked(positions).reshape(len(self.names))), self.sliding).T


@helper
def place_frames(offsets: Floats, sliding: NDArray[np.bool_], positions: Floats, frames: Floats) -> None:
    """Fill the upper three rows of each frame."""
    for joint in range(len(offsets)):
        turn = slide = 0.0
        if joint < len(positions):
            turn, slide = (0.0, positions[joint]) if sliding[joint] else (positions[joint], 0.0)
        cos, sin, offset = math.cos(turn), math.sin(turn), offsets[joint]
        for row in range(3):
            a, b, c, d = 1.0 * (row == 0), 1.0 * (row == 1), 1.0 * (row == 2), 0.0
            if joint:
                before = frames[joint - 1, row]
                a, b, c, d = before[0], before[1], before[2], before[3]
            x = a * offset[0, 0] + b * offset[1, 0] + c * offset[2, 0]
            y = a * offset[0, 1] + b * offset[1, 1] + c * offset[2, 1]
            z = a * offset[0, 2] + b * offset[1, 2] + c * offset[2, 2]
            frames[joint, row, 0] = cos * x + sin * y
            frames[joint, row, 1] = cos * y - sin * x
            frames[joint, row, 2] = z
            frames[joint, row, 3] = a * offset[0, 3] + b * offset[1, 3] + c * offset[2, 3] + d + slide * z


@helper
def place_twists(frames: Floats, sliding: NDArray[np.bool_], twists: Floats) -> None:
    """For each joint at unit speed: the velocity that it gives the tip's origin, then the angular velocity."""
    for joint in range(len(twists)):
        axis = column(frames[joint], 2)
        swept = cross(axis, minus(column(frames[-1], 3), column(frames[joint], 3)))
        for row in range(3):
            twists[joint, row] = axis[row] if sliding[joint] else swept[row]
            twists[joint, row + 3] = 0.0 if sliding[joint] else axis[row]


@kernel
def _all_frames(offsets: Floats, sliding: NDArray[np.bool_], positions: Floats) -> Floats:
    frames = np.zeros((len(positions), len(offsets), 4, 4))
    for sample in range(len(positions)):
        place_frames(offsets, sliding, positions[sample], frames[sample])
        for joint in range(len(offsets)):
            frames[sample, joint, 3, 3] = 1
    return frames


@kernel
def _jacobian(frames: Floats, sliding: NDArray[np.bool_]) -> Floats:
    twists = np.empty((len(sliding), 6))
    place_twists(frames, sliding, twists)
    return twists
