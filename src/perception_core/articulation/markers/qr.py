"""QR codes. zxing-cpp decodes them; this gives it further views of those that are small, soft or grainy."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import cv2
import numpy as np
import zxingcpp

from perception_core.articulation.markers.corners import (
    SQUARE,
    Gray,
    aligned,
    cell_levels,
    edge_lengths,
    homography,
    mapped,
    upright,
)
from perception_core.geometry import Floats

Code = tuple[str, Floats]

_LARGEST_ENLARGED = 2_500_000
"""Pixels. A larger picture is not enlarged as a whole."""
_QR: Any = zxingcpp.BarcodeFormat.QRCode
_MOST_RETRIED = 6
_SMALLEST, _LARGEST = 21, 177
"""Modules a side, in steps of 4."""
_FINDER = np.pad(np.pad(np.pad(np.zeros((3, 3)), 1, constant_values=1), 1), ((0, 1), (0, 1)), constant_values=1)


def read_qr(gray: Gray, insist: bool = True) -> list[Code]:
    """Each code's text and corners. With `insist`, slower views are tried while there is none."""
    codes: list[Code] = []
    for view in _views(gray, lambda: insist and not codes):
        scale = np.divide(gray.shape, view.shape)[::-1]
        sightings = sorted(_decode(view), key=lambda sighting: sighting[0] is None)
        retries = 0
        for text, outline in sightings:
            corners = outline * scale
            if any(covers(known, corners.mean(axis=0)) for _, known in codes):
                continue
            if text is not None:
                codes.append((text, corners))
            elif (retries := retries + 1) <= _MOST_RETRIED and (code := _close_up(gray, corners)):
                codes.append(code)
    return [(text, _refined(gray, corners)) for text, corners in codes]


def covers(corners: Floats, point: Floats) -> bool:
    return cv2.pointPolygonTest(corners.astype(np.float32), point.tolist(), False) >= 0


def _views(gray: Gray, more_wanted: Callable[[], bool]) -> Iterator[Gray]:
    """The first two are always read, so that an easy code does not hide a small one."""
    yield gray
    if gray.size <= _LARGEST_ENLARGED:
        yield np.asarray(cv2.resize(_sharpened(gray, 1.0), None, fx=2, fy=2), np.uint8)
    if more_wanted():
        yield np.asarray(cv2.GaussianBlur(gray, (5, 5), 0), np.uint8)
    if more_wanted():
        yield _sharpened(gray, 3.0)


def _sharpened(gray: Gray, radius: float) -> Gray:
    blurred = cv2.blur(gray, (2 * int(1.7 * radius) + 1,) * 2)
    return np.asarray(cv2.addWeighted(gray, 2.5, blurred, -1.5, 0), np.uint8)


def _decode(gray: Gray, binarizer: Any = zxingcpp.Binarizer.LocalAverage) -> list[tuple[str | None, Floats]]:
    """The text is None for a code that is seen and not read."""
    found = []
    for code in zxingcpp.read_barcodes(
        np.ascontiguousarray(gray),
        formats=_QR,
        text_mode=zxingcpp.TextMode.Plain,
        binarizer=binarizer,
        return_errors=True,
    ):
        at = code.position
        corners = np.array([(p.x, p.y) for p in (at.top_left, at.top_right, at.bottom_right, at.bottom_left)], float)
        # A Micro QR code has one finder pattern and weak checks, so part of a full code can pass for one.
        if code.format == _QR and cv2.isContourConvex(corners.astype(np.float32)):
            found.append((code.text if code.valid else None, corners))
    return found


def _close_up(gray: Gray, corners: Floats) -> Code | None:
    """Reads a code again, squared up and at several sizes and sharpnesses."""
    for side in (168, 300):
        margin = side // 4
        square = np.asarray(
            cv2.normalize(upright(gray, corners, side, margin), None, 0, 255, cv2.NORM_MINMAX), np.uint8
        )  # type: ignore[call-overload]
        for view in (square, _sharpened(square, side / 60), _sharpened(square, side / 25)):
            for binarizer in (zxingcpp.Binarizer.LocalAverage, zxingcpp.Binarizer.GlobalHistogram):
                for text, outline in _decode(view, binarizer):
                    if text is not None:
                        return text, mapped(homography(margin + side * SQUARE, corners), outline)
    return None


def _refined(gray: Gray, corners: Floats) -> Floats:
    """The modules are taken from the picture, because the text does not fix them: encoders choose their own masks."""
    count = _module_count(gray, corners)
    places, fixed = _fixed_modules(count)
    for relight in (False, True):
        levels = cell_levels(gray, corners, count).astype(np.float32)
        # Blur pulls a lone module towards its neighbours; sharpening pulls it back.
        white = 1.6 * levels - 0.6 * cv2.blur(levels, (3, 3)) > cv2.blur(levels, (9, 9))
        white[tuple(places)] = fixed
        corners, _ = aligned(gray, corners, 255 * white.astype(np.uint8), relight)
    return corners


def _module_count(gray: Gray, corners: Floats) -> int:
    """That at which the finder patterns fit best. zxing-cpp 2 does not tell it."""
    best, most = (-np.inf, _SMALLEST), min(_LARGEST, int(edge_lengths(corners).max()))
    square = upright(gray, corners, int(np.clip(2 * edge_lengths(corners).max(), 3 * _SMALLEST, 2 * _LARGEST)))
    for count in range(_SMALLEST, most + 1, 4):
        places, white = _fixed_modules(count)
        levels = square[tuple(((places + 0.5) * len(square) / count).astype(int))]
        best = max(best, (levels[white].mean() - levels[~white].mean(), count))
    return best[1]


@cache
def _fixed_modules(count: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns (2, n) of the finder and timing patterns' modules, and which are white."""
    modules = np.full((count, count), np.nan)
    modules[6] = modules[:, 6] = np.arange(count) % 2
    modules[:8, :8], modules[:8, -8:], modules[-8:, :8] = _FINDER, _FINDER[:, ::-1], _FINDER[::-1]
    known = ~np.isnan(modules)
    return np.argwhere(known).T, modules[known] == 1
