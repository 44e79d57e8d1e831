"""Joint states and trajectories."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
from scipy.interpolate import PPoly

from perception_core.geometry import Floats

_REST_SPEED = 0.05


@dataclass(frozen=True)
class Joints:
    """One measurement, in the chain's joint order."""

    time: float
    positions: Floats
    velocities: Floats
    efforts: Floats | None = None
    """Gravity's share included. None when the driver gives none."""

    @property
    def moving(self) -> bool:
        return bool(np.abs(self.velocities).max() > _REST_SPEED)


@dataclass(frozen=True)
class Trajectory:
    """m points for n joints. The first, at time 0, is where the arm should be now; it is checked but not sent."""

    times: Floats
    positions: Floats
    velocities: Floats
    accelerations: Floats

    @property
    def duration(self) -> float:
        return float(self.times[-1])

    def then(self, following: "Trajectory") -> "Trajectory":
        """`following` must start where this one ends."""
        later = (self.duration + following.times, *astuple(following)[1:])
        return Trajectory(*(np.concatenate([own, rest[1:]]) for own, rest in zip(astuple(self), later, strict=True)))

    def spline(self) -> PPoly:
        return hermite_spline(self.times, (self.positions, self.velocities, self.accelerations))


def hermite_spline(times: Floats, derivatives: Sequence[Floats]) -> PPoly:
    """Join points as joint_trajectory_controller does.

    `derivatives` holds positions (m, n), then optionally velocities and accelerations, which make the pieces linear,
    cubic or quintic.
    """
    orders, powers = range(len(derivatives)), np.arange(2 * len(derivatives))
    times = np.ascontiguousarray(times, float)
    spans = np.diff(times)[:, None]
    # In a piece's own time, 0 to 1, the conditions at its two ends are the same matrix for every piece.
    at_start = [[math.factorial(order) * (power == order) for power in powers] for order in orders]
    at_end = [[math.perm(power, order) for power in powers] for order in orders]
    ends = [derivatives[order][side] * spans**order for side in (np.s_[:-1], np.s_[1:]) for order in orders]
    coefficients = np.tensordot(np.linalg.inv(np.array(at_start + at_end, float)), np.array(ends), 1)
    return PPoly.construct_fast(np.ascontiguousarray((coefficients / spans ** powers[:, None, None])[::-1]), times)
