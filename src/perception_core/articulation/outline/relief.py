"""What depth says of a face: its plane, roughly how far it reaches, and how far it stands above its surroundings."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from perception_core.articulation.outline.plane import Image, Patch, plane_at, require_depth
from perception_core.camera.rgbd import RgbdFrame
from perception_core.geometry import Floats, inverse, moved

_REACH, _PITCH = 0.6, 0.005
"""Metres, from the points on the part."""
_THINNEST, _THICKEST = 0.0025, 0.08
CLEAR_DROP = 0.008
"""Anything this far behind the plane is surely not the face."""
RAISED = 0.008
"""Anything this far in front of it, such as a handle, hides it."""


@dataclass(frozen=True, eq=False)
class Relief:
    camera_T_plane: Floats
    rim: Floats
    """(n, 3) in the camera's frame, around all that is level with the face and joined to it."""
    thickness: float | None
    """Down to a parallel support, such as a table, if one is seen."""
    surrounded: bool
    """Whether that support, or the face's own level, spreads out on every side."""

    @property
    def drop(self) -> float:
        """How far behind the plane the face has surely ended."""
        return min(self.thickness or CLEAR_DROP, CLEAR_DROP)

    def level(self, heights: Image) -> Image:
        """1 at the face's height, 0 behind it, and NaN where depth is missing. What hides the face is likely on it."""
        return np.where(heights > RAISED, np.float32(0.75), np.clip(1.5 + 2 * heights / self.drop, 0, 1))


def survey(frame: RgbdFrame, points: Floats, normal: ArrayLike | None) -> Relief:
    plane = plane_at(frame, points, normal)
    for _ in range(2):
        patch = Patch.spanning(plane, -_REACH, _REACH, _PITCH)
        heights, near = patch.heights(frame), _around(patch, points)
        seen = heights[near & (np.abs(heights) < RAISED)]
        require_depth(4 * len(seen))
        offset = float(np.median(seen))
        heights -= offset
        smooth = smoothed(heights, 3)
        thickness = _support(patch, smooth)
        drop = min(thickness or CLEAR_DROP, CLEAR_DROP)
        region = _joined((smooth > -drop / 2) & (smooth < RAISED), near)
        inner = cv2.erode(region, np.ones((3, 3), np.uint8)) > 0
        plane = patch.refitted(heights + offset, inner | near)
    cells = np.asarray(cv2.convexHull(cv2.findNonZero(region | near)), int).reshape(-1, 2)
    rim = moved(patch.camera_T_plane, np.column_stack([patch.xs[cells[:, 0]], patch.ys[cells[:, 1]], 0 * cells[:, 0]]))
    return Relief(plane, rim, thickness, _surrounded(patch, smooth, thickness))


def smoothed(values: Image, size: int) -> Image:
    """The mean of the known values in a square; NaN where there are few."""
    known = np.isfinite(values)
    total, share = (cv2.blur(each, (size, size)) for each in (np.where(known, values, 0), known.astype(np.float32)))
    return np.asarray(total / np.where(share > 0.2, share, np.float32("nan")), np.float32)


def _around(patch: Patch, points: Floats) -> NDArray[np.bool_]:
    mask = np.zeros((len(patch.ys), len(patch.xs)), np.uint8)
    for x, y in (moved(inverse(patch.camera_T_plane), points)[:, :2] + _REACH) / _PITCH:
        cv2.circle(mask, (round(x), round(y)), 4, 1, cv2.FILLED)
    return mask > 0


def _support(patch: Patch, heights: Image) -> float | None:
    """How far behind the plane a level lies that fills much of the neighbourhood."""
    nearby = heights[np.ix_(np.abs(patch.ys) < 0.22, np.abs(patch.xs) < 0.22)]
    drops = -nearby[np.isfinite(nearby)]
    behind = drops[(drops > _THINNEST) & (drops < _THICKEST)]
    if len(behind) < 0.2 * len(drops) + 1:
        return None
    thickness = float(np.median(behind))
    return thickness if np.mean(np.abs(drops - thickness) < 0.002 + 0.1 * thickness) > 0.2 else None


def _surrounded(patch: Patch, heights: Image, thickness: float | None) -> bool:
    """Whether the support fills most of a ring that is too wide for a book."""
    radii = np.hypot(patch.xs, patch.ys[:, None])
    ring = heights[(radii > 0.25) & (radii < 0.35) & np.isfinite(heights)]
    # With no step to be seen, a pair of doors could fill half of it.
    return bool(
        np.count_nonzero(np.abs(ring + (thickness or 0)) < CLEAR_DROP) > (0.5 if thickness else 0.8) * len(ring)
    )


def _joined(level: NDArray[np.bool_], near: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """The parts of `level` that reach `near`, without the threads that noise spins."""
    solid = cv2.morphologyEx(level.astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    labels = np.asarray(cv2.connectedComponents(solid, connectivity=4)[1], np.int32)
    kept = np.zeros(labels.max() + 1, np.uint8)
    kept[labels[near]], kept[0] = 1, 0
    return np.asarray(kept[labels])
