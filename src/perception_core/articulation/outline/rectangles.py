"""Which rectangle in a plane is the face, to a few millimetres."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from perception_core.articulation.outline import edges
from perception_core.articulation.outline.borders import BIN, Borders, nearness
from perception_core.articulation.outline.plane import Patch, turned
from perception_core.articulation.outline.relief import Relief, smoothed
from perception_core.camera.rgbd import RgbdFrame
from perception_core.geometry import Floats, inverse, moved

_MARGIN = 0.035
_MOST_CELLS = 450_000
_LARGEST_COVER = 0.09
"""Square metres."""
_SHORTEST = 0.06
"""A marker's sticker is smaller."""


@dataclass(frozen=True, eq=False)
class Rectangle:
    camera_T_centre: Floats
    half: Floats
    """Of its size along x and y."""

    @classmethod
    def of_bounds(cls, camera_T_plane: Floats, low: Floats, high: Floats) -> "Rectangle":
        return cls(turned(camera_T_plane, 0, (low + high) / 2), (high - low) / 2)

    def corners(self) -> Floats:
        return moved(self.camera_T_centre, np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) * (*self.half, 0))


@dataclass(frozen=True, eq=False)
class Candidate:
    rectangle: Rectangle
    score: float
    weakest: float
    """The evidence for the side with least, from 0 to 1."""
    doubt: float
    """From 0 to 1: that a cover runs on past a side, or that a gap divides a front."""


def best_rectangle(frame: RgbdFrame, relief: Relief, points: Floats, inset: bool) -> Candidate | None:
    planes = (turned(relief.camera_T_plane, angle) for angle in _directions(frame, relief))
    found = (_best_along(frame, relief, plane, points, inset) for plane in planes)
    return max(filter(None, found), key=lambda candidate: candidate.score, default=None)


def _patch(relief: Relief, plane: Floats, pitch: float, most_cells: int) -> Patch:
    rim = moved(inverse(plane), relief.rim)[:, :2]
    low, high = rim.min(axis=0) - _MARGIN, rim.max(axis=0) + _MARGIN
    return Patch.spanning(plane, low, high, max(pitch, np.sqrt(np.prod(high - low) / most_cells)))


def _directions(frame: RgbdFrame, relief: Relief) -> list[float]:
    """The angles, up to quarter turns, that edges on and around the face favour."""
    patch = _patch(relief, relief.camera_T_plane, 0.0015, _MOST_CELLS // 6)
    shade = cv2.GaussianBlur(edges.shades(patch.colours(frame)), (0, 0), 1)
    dx, dy = (cv2.Scharr(shade, cv2.CV_32F, *order, scale=1 / 32) for order in ((1, 0), (0, 1)))
    xx, yy, xy = (cv2.blur(cv2.transform(a * b, np.ones((1, 3))), (7, 7)) for a, b in ((dx, dx), (dy, dy), (dx, dy)))
    xx, yy, xy = (each[::2, ::2] for each in (xx, yy, xy))
    straight, angles = np.hypot(xx - yy, 2 * xy), np.arctan2(2 * xy, xx - yy) / 2
    sparse = Patch(patch.camera_T_plane, patch.xs[::2], patch.ys[::2])
    level = np.nan_to_num(smoothed(relief.level(sparse.heights(frame)), 5), nan=0.3)
    weights = edges.belief(np.sqrt(straight)) * (straight / (xx + yy + 1e-9)) ** 4 * sparse.in_picture(frame)
    weights *= np.minimum(level, 0.3) * nearness(1.5 * np.hypot(sparse.xs, sparse.ys[:, None]))
    bins = np.rint(np.degrees(angles) * 4).astype(int) % 360
    votes = np.pad(gaussian_filter1d(np.bincount(bins.ravel(), weights.ravel(), 360), 3, mode="wrap"), 1, "wrap")
    best = edges.peaks(votes)[:3]
    return [np.radians((edges.summit(votes, at) - 1) / 4) for at in best if votes[at] > 0.15 * votes.max()]


def _best_along(frame: RgbdFrame, relief: Relief, plane: Floats, points: Floats, inset: bool) -> Candidate | None:
    patch = _patch(relief, plane, plane[2, 3] / frame.lens.focal * 1.3, _MOST_CELLS)
    rgb, spots = patch.colours(frame), moved(inverse(plane), points)
    picture = rgb.astype(np.float32) if inset else edges.shades(rgb)
    level = smoothed(relief.level(patch.binned(BIN // 2).heights(frame)), 2)[1::2, 1::2]
    seen = patch.binned(BIN).in_picture(frame)
    rows = Borders.along_rows(picture, level, seen, patch.xs, patch.ys, spots[:, 1], inset)
    columns = Borders.along_rows(
        np.asarray(cv2.transpose(picture)), level.T, seen.T, patch.ys, patch.xs, spots[:, 0], inset
    )
    if not all(0 < family.low < len(family.places) for family in (rows, columns)):
        return None
    # Every choice of sides at once: the four axes are the bottom, the top, the left and the right.
    bottom, top, left, right = np.ix_(*rows.halves(), *columns.halves())
    flat, upright = rows.judge(columns, bottom, top, left, right), columns.judge(rows, left, right, bottom, top)
    width, height = columns.places[right] - columns.places[left], rows.places[top] - rows.places[bottom]
    behind = cv2.integral(np.nan_to_num(1 - level, nan=0.2))
    ys, xs = np.rint(rows.samples).astype(int), np.rint(columns.samples).astype(int)
    hollow = behind[ys[top], xs[right]] - behind[ys[top], xs[left]] - behind[ys[bottom], xs[right]]
    hollow = (hollow + behind[ys[bottom], xs[left]]) * (BIN * patch.pitch[0]) ** 2 / (width * height)
    weakest, doubt = np.minimum(flat.weakest, upright.weakest), np.maximum(flat.doubt, upright.doubt)
    # Among equals, a front is the innermost rectangle, and a cover the outermost that is not too large for a book.
    size = np.log(width * height / _LARGEST_COVER)
    score = (flat.merit + upright.merit + weakest) / 2 - hollow - (0.05 * size if inset else 0.1 * np.abs(size))
    score = np.where(np.minimum(width, height) < _SHORTEST, -np.inf, score - inset * doubt)
    at = np.unravel_index(score.argmax(), score.shape)
    if not np.isfinite(score[at]):
        return None
    low = np.array([columns.places[at[2]], rows.places[at[0]]])
    high = np.array([columns.places[columns.low + at[3]], rows.places[rows.low + at[1]]])
    return Candidate(Rectangle.of_bounds(plane, low, high), float(score[at]), float(weakest[at]), float(doubt[at]))
