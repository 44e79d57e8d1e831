"""Pinhole views of the table."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from perception_sim.cloth.solids import unit

_NEAR, _FAR = 0.15, 12.0


def axes_towards(forward: np.ndarray, roll: float = 0.0) -> np.ndarray:
    """Rows: right, down and forward."""
    x, y, z = forward = unit(forward)
    crossed = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])  # np.cross is ten times slower on one vector
    right = unit(crossed @ [np.sin(roll), 1e-4, np.cos(roll)])
    return np.array([right, crossed @ right, forward])


@dataclass(frozen=True)
class View:
    """Image coordinates run from -1 to 1 on both axes, with y down."""

    eye: np.ndarray
    axes: np.ndarray
    focal: np.ndarray  # (2,), in image coordinates
    centre: np.ndarray  # (2,), the principal point; off the middle in a cropped frame

    def project(self, points: np.ndarray) -> np.ndarray:
        local = (points - self.eye) @ self.axes.T
        return np.asarray(local[..., :2] / local[..., 2:] * self.focal + self.centre)

    def clip_T_world(self) -> np.ndarray:
        camera_T_world = np.eye(4)
        camera_T_world[:3] = np.c_[self.axes, -self.axes @ self.eye]
        depth = [0, 0, (_FAR + _NEAR) / (_FAR - _NEAR), -2 * _FAR * _NEAR / (_FAR - _NEAR)]
        (fx, fy), (cx, cy) = self.focal, self.centre
        return np.asarray(np.array([[fx, 0, cx, 0], [0, fy, cy, 0], depth, [0, 0, 1, 0]]) @ camera_T_world)


def look_at(target: np.ndarray, azimuth: float, elevation: float, distance: float, focal: np.ndarray) -> View:
    """A camera placed about the table's origin; azimuth 0 looks along +y."""
    level = np.cos(elevation)
    eye = distance * np.array([np.sin(azimuth) * level, -np.cos(azimuth) * level, np.sin(elevation)])
    return View(eye, axes_towards(target - eye), focal, np.zeros(2))


def random_view(rng: np.random.Generator, cloth: np.ndarray, side: float, aspect: float) -> View:
    """Frame the points `cloth`. The zoom follows the cloth's `side` when flat, so that scale gives no state away."""
    low, high = ((9, 24), (20, 40), (40, 80))[rng.choice(3, p=(0.4, 0.42, 0.18))]
    elevation = np.radians(rng.uniform(low, high))
    azimuth = np.radians(rng.normal(0, 6) if rng.random() < 0.75 else rng.uniform(-60, 60))
    distance = max(side * np.exp(rng.uniform(0.5, 1.65)), 1.6 * cloth[..., 2].max())
    share = np.exp(rng.uniform(np.log(0.27), np.log(0.88)) if rng.random() < 0.9 else rng.uniform(-1.9, -1.3))
    focal = 2 * share * distance / side * np.array([1, aspect]) / max(aspect / 1.33, 1) ** 0.5
    view = look_at(np.array([0, 0, rng.uniform(0, 0.3)]), azimuth, elevation, distance, focal)
    view = replace(view, axes=axes_towards(view.axes[2], rng.normal(0, 0.02)))
    seen = view.project(cloth.reshape(-1, 3))
    spill = 0.2 if rng.random() < 0.15 else 0.03  # how far the points may reach past the frame's edge
    zoom = min(1.0, rng.uniform(1.5, 2 + 2 * spill) / np.ptp(seen, axis=0).max())
    first, last = seen.min(axis=0) * zoom, seen.max(axis=0) * zoom
    room = np.maximum(1 + spill - (last - first) / 2, 0)
    place = np.clip([rng.normal(0, 0.35), rng.uniform(-0.7, 1.0)], -1, 1) * room
    return replace(view, focal=focal * zoom, centre=place - (first + last) / 2)
