"""Rigid transforms as 4x4 matrices. `a_T_b` takes points from frame b to frame a; quaternions are x y z w."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

Floats = NDArray[np.float64]


def transform(position: ArrayLike = (0, 0, 0), rotation: Rotation | None = None) -> Floats:
    matrix = np.eye(4)
    matrix[:3, 3] = position
    if rotation is not None:
        matrix[:3, :3] = rotation.as_matrix()
    return matrix


def inverse(a_T_b: Floats) -> Floats:
    b_T_a = np.eye(4)
    b_T_a[:3, :3] = a_T_b[:3, :3].T
    b_T_a[:3, 3] = -b_T_a[:3, :3] @ a_T_b[:3, 3]
    return b_T_a


def moved(a_T_b: Floats, points: ArrayLike) -> Floats:
    """Points (..., 3) from frame b to frame a."""
    return np.asarray(np.asarray(points) @ a_T_b[:3, :3].T + a_T_b[:3, 3])


def unit(vectors: ArrayLike) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def lean(world_T_frame: Floats) -> float:
    """The angle between the frame's z axis and the world's."""
    return float(np.arctan2(np.hypot(*world_T_frame[:2, 2]), world_T_frame[2, 2]))


def wrap_angle(angle: Floats) -> Floats:
    return (angle + np.pi) % (2 * np.pi) - np.pi


def pose_distance(first: Floats, second: Floats) -> Floats:
    """For poses (..., 4, 4): the metres and the radians between them, (..., 2)."""
    gap = first - second
    chord = np.linalg.norm(gap[..., :3, :3], axis=(-2, -1)) / np.sqrt(8)
    return np.stack([np.linalg.norm(gap[..., :3, 3], axis=-1), 2 * np.arcsin(np.minimum(chord, 1))], axis=-1)


def focal_length(pixels: int, field_of_view: float) -> float:
    return float(pixels / 2 / np.tan(field_of_view / 2))
