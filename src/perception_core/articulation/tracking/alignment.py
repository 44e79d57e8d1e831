"""The small motion that best explains each tile's shift and height."""

import numpy as np

from perception_core.geometry import Floats

_PRIOR = np.diag(1 / np.repeat([0.01, 0.1], 3) ** 2)
"""Metres and radians. It only keeps what nothing measures where it was."""
_ROUNDS = 4


def point_jacobians(points: Floats) -> Floats:
    """(n, 3, 6): how each point moves with a shift and a rotation vector of its frame."""
    turning = np.cross(np.eye(3), points[:, None]).transpose(0, 2, 1)
    return np.concatenate([np.broadcast_to(np.eye(3), turning.shape), turning], axis=2)


def shift_jacobians(points: Floats, eye: Floats) -> Floats:
    """(n, 2, 6): how each point of the plane z = 0 seems to move within it, seen from `eye`."""
    moving, sight = point_jacobians(points), points - eye
    return moving[:, :2] - (sight[:, :2] / sight[:, 2:])[..., None] * moving[:, 2:]


def solve(rows: Floats, measured: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The robust solution of rows @ step = measured, and its covariance."""
    trust = weights
    for _ in range(_ROUNDS):
        information = (rows.T * trust) @ rows + _PRIOR
        step = np.linalg.solve(information, rows.T @ (trust * measured))
        trust = weights / (1 + weights * (rows @ step - measured) ** 2 / 4) ** 2
    return step, np.linalg.inv(information)
