"""ArUco markers of the dictionary DICT_4X4_50."""

import cv2
import numpy as np

from perception_core.articulation.markers.corners import Gray, aligned, cell_levels
from perception_core.articulation.markers.printing import sticker
from perception_core.geometry import Floats

_LEAST_CORRELATION = 0.85
_LEAST_PERIMETER = 48
"""Two pixels a cell."""
_LOGARITHM = np.rint(255 * np.log1p(np.arange(256) / 80) / np.log1p(255 / 80)).astype(np.uint8)
"""On this scale, white in a shadow stays nearer to white than to black."""


def read_aruco(gray: Gray) -> list[tuple[str, Floats]]:
    """Each marker's number and corners."""
    options = cv2.aruco.DetectorParameters()
    options.minMarkerPerimeterRate = _LEAST_PERIMETER / max(gray.shape)
    # By default a dark cover's outline around the white margin hides the marker inside it.
    options.minMarkerDistanceRate = 0.04
    options.perspectiveRemovePixelPerCell, options.perspectiveRemoveIgnoredMarginPerCell = 8, 0.25
    detector = cv2.aruco.ArucoDetector(cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50), options)
    outlines, numbers, _ = detector.detectMarkers(cv2.LUT(gray, _LOGARITHM))
    found = []
    for outline, number in zip(outlines, () if numbers is None else numbers.ravel(), strict=True):
        with_margin = sticker("aruco", int(number)).cells
        corners = outline.reshape(4, 2).astype(float) + 0.5
        for relight in (False, True):
            corners, correlation = aligned(gray, corners, with_margin[1:-1, 1:-1], relight)
        if correlation > _LEAST_CORRELATION and _is_printed(cell_levels(gray, corners, 6, 1), with_margin > 0):
            found.append((str(number), corners))
    return found


def _is_printed(levels: Gray, white: np.ndarray) -> bool:
    """Sixteen bits turn up by chance in artwork, but hardly in two inks and inside a white margin."""
    inner = np.s_[1:-1, 1:-1]
    ink, paper = np.median(levels[~white]), np.median(levels[inner][white[inner]])
    wrong = (levels > ink + 0.3 * (paper - ink)) != white
    # The ridge may hide one side of the margin.
    return not wrong[inner].any() and wrong.sum() <= len(levels) + 2
