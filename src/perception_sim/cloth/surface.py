"""From the coarse simulated grid to the smooth, slightly uneven surface that is drawn."""

from functools import cache

import numpy as np

from perception_sim.cloth.patterns import Textile
from perception_sim.cloth.solids import unit

SAMPLES = 48  # along each side, the hem's two rings included


@cache
def _spline_weights(count: int) -> np.ndarray:
    """Quadratic B-spline weights (SAMPLES - 2, count). They never overshoot, so stacked layers stay apart."""
    distance = np.abs(np.linspace(0, count - 1, SAMPLES - 2)[:, None] - np.arange(-1, count + 1))
    weights = np.where(distance < 0.5, 0.75 - distance**2, np.maximum(1.5 - distance, 0) ** 2 / 2)
    # Points mirrored beyond the ends keep the edges and corners where they were simulated.
    return np.asarray(weights @ np.pad(np.eye(count), ((1, 1), (0, 0)), "reflect", reflect_type="odd"), np.float32)


def surface_triangles() -> np.ndarray:
    first = np.arange(SAMPLES * SAMPLES).reshape(SAMPLES, SAMPLES)[:-1, :-1].reshape(-1, 1)
    return (first + np.array([0, 1, SAMPLES + 1, 0, SAMPLES + 1, SAMPLES])).astype(np.int32)


def surface_vertices(grid: np.ndarray, textile: Textile) -> np.ndarray:
    """(SAMPLES, SAMPLES, 11): position, unit tangents along the columns and the rows, texture coordinates."""
    planes = _spline_weights(grid.shape[0]) @ grid.transpose(2, 0, 1) @ _spline_weights(grid.shape[1]).T
    points = planes.transpose(1, 2, 0).astype(np.float32)
    # Ripples depend on the place on the table, not on the cloth, so that layers ripple together.
    waves = np.sin(points[..., :2] @ textile.ripples[:, :2].T + textile.ripples[:, 2]) * textile.ripples[:, 3]
    points[..., 2] = np.maximum(points[..., 2], 0.0015)
    points[..., 2] += textile.loft * np.minimum(points[..., 2] - 0.0015, 0.014) + np.abs(waves.sum(axis=-1))
    points[..., :2] += waves[..., :2] + waves[..., 2:4]
    along_v, along_u = (unit(slope) for slope in np.gradient(points, axis=(0, 1)))
    place = np.stack(np.meshgrid(*[np.linspace(0.003, 0.997, SAMPLES - 2)] * 2), axis=-1)
    vertices = np.pad(np.dstack([points, along_u, along_v, place]), ((1, 1), (1, 1), (0, 0)), "edge")
    # The outer ring hangs down a little, which gives the hem its thickness.
    for ring, tangent, outward in ((np.s_[:, 0], 3, -1), (np.s_[:, -1], 3, 1), (np.s_[0], 6, -1), (np.s_[-1], 6, 1)):
        hem = vertices[ring]
        hem[:, :3] += textile.thickness * (0.5 * outward * hem[:, tangent : tangent + 3] - [0, 0, 1])
        hem[:, tangent + 2] -= outward * 1.5
    return vertices.astype(np.float32)
