"""Guesses at flat things that have moved since the first shot. Whether one is a part is for its texture to show."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from perception_core.articulation.tracking.planes import Mask, depth_noise, dominant_plane, frame_on, heights, swing
from perception_core.articulation.tracking.views import Shot
from perception_core.geometry import Floats, inverse, moved, transform

_CELLS_PER_FOCAL = 77
"""Depth is averaged over cells of 10 mm at 0.77 m."""
_FARTHEST = 0.08
"""Metres. A part is caught as it sets off; most of an arm is farther than this from what it hides."""
_WIDEST_TURN = np.radians(40)
_LEAST_CELLS, _LEAST_CORNERS = 12, 8
_MOST_CORNERS = 400
_BLOCK = np.ones((3, 3), np.uint8)


class Seed(NamedTuple):
    points: Floats
    """In the first shot."""
    camera_T_face: Floats
    """In the first shot."""
    motion: Floats


class Seeder:
    def __init__(self, first: Shot) -> None:
        self._lens, self._cell = first.lens, max(2, round(first.lens.focal / _CELLS_PER_FOCAL))
        self._size = (first.depth.shape[1] // self._cell, first.depth.shape[0] // self._cell)
        xs, ys = np.meshgrid(*(np.arange(side) + 0.5 for side in self._size))
        self._rays = first.lens.rays(self._cell * np.stack([xs, ys], axis=-1)).reshape(*xs.shape, 3)
        self._depth = self._coarse(first)
        self._offered = np.zeros_like(self._depth)
        """Each cell's depth when it was last part of a seed. What has not moved since is not offered again."""
        self._gray = _halved(first)
        corners = cv2.goodFeaturesToTrack(self._gray, _MOST_CORNERS, 0.002, 6)
        self._corners = np.empty((0, 2), np.float32) if corners is None else corners.reshape(-1, 2)

    def lifted(self, shot: Shot) -> Iterator[Seed]:
        """Surfaces that have left their plane, as a door or a drawer does; the largest first."""
        depth = self._coarse(shot)
        noise, change = depth_noise(self._depth), np.abs(depth - self._depth)  # type: ignore[arg-type]
        left = (change > 4 * noise) & (change < _FARTHEST)
        points = self._rays * depth[..., None]
        for _ in range(4):
            if (region := _largest_region(left)) is None:
                return
            tolerance = 2.5 * depth_noise(float(np.median(depth[region])))
            cells = np.zeros_like(region)
            if (now := dominant_plane(points[region], tolerance)) is not None:
                cells[region] = now[1]
            if now is None or (flat := _largest_region(cells)) is None:
                left &= ~region
                continue
            left &= ~cells
            if np.mean(np.abs(depth - self._offered)[flat] < tolerance) > 0.7:
                continue
            self._offered[flat] = depth[flat]
            before = dominant_plane(self._rays[flat] * self._depth[flat, None], tolerance)
            if before is not None and before[0][:3] @ now[0][:3] > np.cos(_WIDEST_TURN):
                motion = swing(before[0], now[0])
                origins = moved(inverse(motion), points[flat])
                yield Seed(origins, frame_on(before[0], origins.mean(axis=0)), motion)

    def slid(self, shot: Shot) -> Iterator[Seed]:
        """Corners that have moved together within their plane, as a sliding door's do, which depth cannot show."""
        if len(self._corners) < _LEAST_CORNERS:
            return
        gray = _halved(shot)
        ends, found, _ = cv2.calcOpticalFlowPyrLK(self._gray, gray, self._corners, None, winSize=(11, 11))  # type: ignore[call-overload]
        going = (found.ravel() > 0) & (np.linalg.norm(ends - self._corners, axis=1) > 3)
        starts, ends = self._points(self._corners[going], self._depth), self._points(ends[going], self._coarse(shot))
        known = np.isfinite(starts + ends).all(axis=1)
        starts, ends = starts[known], ends[known]
        while len(starts) >= _LEAST_CORNERS:
            depth = float(np.median(starts[:, 2]))
            if (before := dominant_plane(starts, 4 * depth_noise(depth))) is None:
                return
            home = frame_on(before[0], starts[before[1]].mean(axis=0))
            level = before[1] & (np.abs(heights(before[0], ends)) < 4 * depth_noise(depth))
            if level.sum() >= _LEAST_CORNERS:
                old, new = (moved(inverse(home), each[level])[:, :2].astype(np.float32) for each in (starts, ends))
                slide, agree = cv2.estimateAffinePartial2D(old, new, ransacReprojThreshold=shot.pitch(depth))
                if slide is not None and agree.sum() >= _LEAST_CORNERS and abs(np.hypot(*slide[:, 0]) - 1) < 0.03:
                    within = transform((*slide[:, 2], 0))
                    within[:2, :2] = slide[:, :2] / np.hypot(*slide[:, 0])
                    points = starts[level][agree.ravel() > 0]
                    yield Seed(points, frame_on(before[0], points.mean(axis=0)), home @ within @ inverse(home))
            starts, ends = starts[~before[1]], ends[~before[1]]

    def _points(self, corners: np.ndarray, depth: Floats) -> Floats:
        if not len(corners):
            return np.empty((0, 3))
        pixels = 2 * corners + 1
        columns, rows = np.clip(pixels // self._cell, 0, np.subtract(self._size, 1)).astype(int).T
        return self._lens.rays(pixels) * depth[rows, columns, None]

    def _coarse(self, shot: Shot) -> Floats:
        depth = shot.depth[: self._cell * self._size[1], : self._cell * self._size[0]]
        known = depth > 0
        total, share = (
            cv2.resize(image, self._size, interpolation=cv2.INTER_AREA).astype(float)
            for image in (np.where(known, depth, np.float32(0)), known.astype(np.float32))
        )
        return np.asarray(total / np.where(share > 0.3, share, np.nan))


def _halved(shot: Shot) -> np.ndarray:
    return cv2.convertScaleAbs(cv2.resize(shot.gray, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))


def _largest_region(cells: Mask) -> Mask | None:
    """Without strips under three cells wide, which is all that a plane shares with an arm."""
    _, labels = cv2.connectedComponents(cv2.morphologyEx(cells.view(np.uint8), cv2.MORPH_OPEN, _BLOCK), connectivity=4)
    sizes = np.bincount(labels.ravel(), minlength=2)[1:]
    return labels == 1 + sizes.argmax() if sizes.max() >= _LEAST_CELLS else None
