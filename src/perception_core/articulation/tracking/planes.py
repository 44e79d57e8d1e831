"""Planes as (4,): a unit normal and an offset, such that plane · (x, y, z, 1) is a point's height above it."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from perception_core.geometry import Floats, transform, unit

Mask = NDArray[np.bool_]

_TRIALS = 64


def plane_of(camera_T_face: Floats) -> Floats:
    return np.append(camera_T_face[:3, 2], -camera_T_face[:3, 2] @ camera_T_face[:3, 3])


def heights(plane: Floats, points: Floats) -> Floats:
    return np.asarray(points @ plane[:3] + plane[3])


def depth_noise(depth: float) -> float:
    """Metres, of the mean over a few hundred pixels of a stereo camera."""
    return 0.0004 + 0.0012 * depth**2


def fit_plane(points: Floats) -> Floats:
    """Its normal points to the camera's side."""
    centre = points.mean(axis=0)
    normal = np.linalg.eigh((points - centre).T @ (points - centre))[1][:, 0]
    return np.append(normal, -normal @ centre) * (-1 if normal @ centre > 0 else 1)


def dominant_plane(points: Floats, tolerance: float) -> tuple[Floats, Mask] | None:
    """The plane that most of the points lie on, and which do. None if they are too few or in a line."""
    if len(points) < 4:
        return None
    first, second, third = points[np.random.default_rng(0).integers(len(points), size=(3, _TRIALS))]
    normals = np.cross(second - first, third - first)
    spanning = np.linalg.norm(normals, axis=1) > (3 * tolerance) ** 2
    if not spanning.any():
        return None
    gaps = np.abs(np.einsum("tk,tnk->tn", unit(normals[spanning]), points - first[spanning, None]))
    on_it = gaps[np.argmin((np.minimum(gaps, tolerance) ** 2).sum(axis=1))] < tolerance
    on_it = np.abs(heights(fit_plane(points[on_it]), points)) < tolerance
    return (fit_plane(points[on_it]), on_it) if on_it.sum() >= 4 else None


def swing(start: Floats, end: Floats) -> Floats:
    """The motion that takes one plane to the other with no slip: a turn about the line where they meet.

    Mirroring in `start` and then in the plane halfway gives it, also for parallel planes, where it is a straight pull.
    So it is the motion of a door and of a drawer alike.
    """
    return _mirror(start + end) @ _mirror(start)


def frame_on(plane: Floats, near: Floats) -> Floats:
    """camera_T_face with its origin at the plane's point nearest to `near`, and z along the normal."""
    flip = Rotation.from_euler("x", np.pi)
    return transform(near - heights(plane, near) * plane[:3], Rotation.align_vectors(plane[:3], (0, 0, -1))[0] * flip)


def _mirror(plane: Floats) -> Floats:
    return np.eye(4) - 2 * np.outer(np.append(plane[:3], 0), plane) / (plane[:3] @ plane[:3])
