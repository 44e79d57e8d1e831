"""A marker's corners to a fraction of a pixel, by aligning its whole pattern with the picture.

Corners are (4, 2), clockwise from the printed top left, and pixel i covers i to i + 1.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from perception_core.geometry import Floats

Gray = NDArray[np.uint8]
SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float)

_PATTERN_SIDE = 88
"""Pixels. A larger one costs more and places the corners no better."""
_SOFTNESS = 0.7
"""Of a lens, in pixels."""
_UNTIL_STILL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 1e-4)


def homography(source: Floats, target: Floats) -> Floats:
    return np.asarray(cv2.getPerspectiveTransform(source.astype(np.float32), target.astype(np.float32)), float)


def mapped(matrix: Floats, points: Floats) -> Floats:
    return np.asarray(cv2.perspectiveTransform(points.reshape(-1, 1, 2), matrix), float)[:, 0]


def edge_lengths(corners: Floats) -> Floats:
    return np.asarray(np.linalg.norm(corners - np.roll(corners, 1, axis=0), axis=1))


def upright(gray: Gray, corners: Floats, side: int, margin: int = 0) -> Gray:
    """The marker as a square of `side` pixels, with `margin` more all round."""
    # Interpolation alone would skip pixels, and so keep their noise.
    skip = int(np.clip(edge_lengths(corners).min() / side, 1, 3))
    matrix, size = homography(skip * (margin + side * SQUARE) - 0.5, corners - 0.5), side + 2 * margin
    flags = (cv2.INTER_LINEAR if skip > 1 else cv2.INTER_CUBIC) | cv2.WARP_INVERSE_MAP
    square = cv2.warpPerspective(gray, matrix, (skip * size,) * 2, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(cv2.resize(square, (size, size), interpolation=cv2.INTER_AREA), np.uint8)


def cell_levels(gray: Gray, corners: Floats, count: int, margin: int = 0) -> Gray:
    """The brightness at the middle of each of `count` by `count` cells, and of `margin` rings of cells around."""
    return upright(gray, corners, 3 * count, 3 * margin)[1::3, 1::3]


def aligned(gray: Gray, corners: Floats, cells: Gray, relight: bool = False) -> tuple[Floats, float]:
    """The corners at which `cells`, on white, fit best, and their correlation there; 0 if no fit is near.

    `relight` takes out shadows. It needs corners that are already close, or it takes their error for one.
    """
    cell = edge_lengths(corners).mean() / len(cells)
    scale = int(np.clip(_PATTERN_SIDE // len(cells), 2, max(4, round(cell))))
    side, rim = scale * len(cells), scale // 2
    pattern = np.pad(np.kron(cells, np.ones((scale, scale))), rim, constant_values=255).astype(np.float32)
    pattern = np.asarray(cv2.GaussianBlur(pattern, (0, 0), max(0.6, _SOFTNESS * scale / cell)), np.float32)
    room = 2 * scale
    seen = upright(gray, corners, side, rim + room).astype(np.float32)
    if relight:
        seen = _evenly_lit(seen, np.pad(pattern, room), side / 9)
    start = np.array([(1, 0, room), (0, 1, room), (0, 0, 1)], np.float32)
    try:
        score, warp = cv2.findTransformECC(pattern, seen, start, cv2.MOTION_HOMOGRAPHY, _UNTIL_STILL, None, 3)  # type: ignore[call-overload]
    except cv2.error:
        return corners, 0.0
    square = rim + side * SQUARE - 0.5
    found = mapped(warp.astype(float), square)
    if not np.abs(found - room - square).max() < room:
        return corners, 0.0
    return mapped(homography(square + room, corners), found), float(score)


def _evenly_lit(seen: NDArray[np.float32], pattern: NDArray[np.float32], radius: float) -> NDArray[np.float32]:
    """Divided by the brightness of the white nearby. The ridge often throws a shadow across its marker."""
    white = (pattern / 255) ** 4
    lit, expected = (cv2.GaussianBlur(image * white, (0, 0), radius) + 1e-3 for image in (seen, pattern))
    return np.asarray(np.minimum(seen * expected / lit, 400), np.float32)
