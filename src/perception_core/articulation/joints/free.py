"""The non-parametric model: a smoothing spline through the track, as smooth as cross-validation allows."""

import numpy as np

from perception_core.articulation.joints.model import Floats, squares
from perception_core.articulation.joints.stretches import progress

_KNOTS = 48
_STIFFNESSES = np.logspace(-3, 3, 7)


def fit_path(points: Floats) -> tuple[Floats, Floats, Floats]:
    """The path (m, 3), and each sample's distance along it (n,) and offset across it (n, 3)."""
    count, knots = len(points), min(_KNOTS, len(points))
    place = progress(points) * (knots - 1)
    hats = np.maximum(1 - np.abs(place[:, None] - np.arange(knots)), 0)
    bends = np.diff(np.eye(knots), 2, axis=0)
    gram, segment = hats.T @ hats, place.astype(np.intp)
    inverses = np.linalg.inv(gram + _STIFFNESSES[:, None, None] * (bends.T @ bends))
    paths = inverses @ (hats.T @ points)
    trials = [_project(points, path, segment) for path in paths]
    spare = np.maximum(count - np.einsum("kij,ij->k", inverses, gram), 0.1)
    best = int(np.argmin(np.array([squares(offsets).sum() for _, offsets in trials]) / spare**2))
    return paths[best], *trials[best]


def _project(points: Floats, path: Floats, segment: np.ndarray) -> tuple[Floats, Floats]:
    steps = np.diff(path, axis=0)
    lengths = np.sqrt(squares(steps)) + 1e-12
    arms, tangents = points - path[segment], (steps / lengths[:, None])[segment]
    along = np.einsum("ij,ij->i", arms, tangents)
    return (lengths.cumsum() - lengths)[segment] + along, arms - along[:, None] * tangents
