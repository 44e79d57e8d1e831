"""How far a hinged face swings after its marker has turned away: each angle is tried against the depth."""

import numpy as np

from perception_core.articulation.learning.recording import Recording
from perception_core.articulation.motion import Hinge
from perception_core.geometry import Floats, moved, unit

_ANGLES = np.radians(np.arange(0, 271, 1.5))
_SHARES = np.linspace(0.08, 0.92, 12)
_BEFORE, _THICKEST = 0.006, 0.022
"""The surface that the camera sees may be the part's back."""
_STEEPEST_VIEW = np.cos(np.radians(80))
_LEAST_SAMPLES, _LEAST_SCORE = 25, 0.55
_LEAST_SPAN = 0.03
_LARGEST_STEP = np.radians(25)


def widest_swing(recording: Recording, corners: Floats, hinge: Hinge) -> float:
    """The largest angle at which two frames in a row show the face; else 0."""
    assert recording.first is not None
    sides, step = corners[[1, 3]] - corners[0], recording.depth_step
    face = corners[0] + np.stack(np.meshgrid(_SHARES, _SHARES), axis=-1).reshape(-1, 2) @ sides
    # Near the hinge, every angle looks alike.
    radii = np.linalg.norm(hinge.spoke(face), axis=1)
    face, reaches = face[far := radii > 0.3 * radii.max()], radii[far]
    moves = [hinge.at(angle) for angle in _ANGLES]
    outward = np.sign(np.cross(hinge.direction, hinge.spoke(face[0])) @ np.cross(*sides))
    points = np.array([moved(move, face) for move in moves])
    normals = np.array([move[:3, :3] for move in moves]) @ unit(np.cross(*sides))
    # How far the surface is out of the face, for each metre by which the depth exceeds the point's.
    rates = np.einsum("apk,ak->ap", points / points[..., 2:], normals)
    pixels = recording.first.lens.project(points.reshape(-1, 3)).reshape(*points.shape[:2], 2)
    cells, size = np.rint(np.nan_to_num((pixels - 0.5) / step, nan=-1)), recording.depths[0][1].shape[::-1]
    usable = ((cells >= 0) & (cells < size)).all(axis=2) & (points[..., 2] > 0.1) & (np.abs(rates) > _STEEPEST_VIEW)
    columns, rows = np.moveaxis(np.where(usable[..., None], cells, 0).astype(int), 2, 0)

    def heights(depth: np.ndarray) -> Floats:
        return np.asarray(np.where(usable, (depth[rows, columns] - points[..., 2]) * rates, np.nan))

    # The part can only be where there was free space at the start.
    usable &= heights(recording.depths[0][1]) * np.sign(rates) > _THICKEST
    found = []
    for out in (heights(depth) for _, depth in recording.depths):
        counts = np.isfinite(out).sum(axis=1)
        scores = _is_surface(out).sum(axis=1) / np.maximum(counts, _LEAST_SAMPLES)
        if scores.max() > _LEAST_SCORE:
            # A thick part's back lies off the face, so the surface's slope corrects the angle, and not its height.
            on = _is_surface(out[best := scores.argmax()])
            slope = np.polyfit(reaches[on], out[best, on], 1)[0] if np.ptp(reaches[on]) > _LEAST_SPAN else 0.0
            found.append(_ANGLES[best] + outward * np.clip(slope, -0.2, 0.2))
    steady = np.abs(np.diff(found)) < _LARGEST_STEP
    return float(np.minimum(found[1:], found[:-1])[steady].max(initial=0))


def _is_surface(heights: Floats) -> np.ndarray:
    return (heights < _BEFORE) & (heights > -_THICKEST)
