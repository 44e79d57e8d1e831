"""Evidence for straight edges, from 0 to 1. It saturates, so a bold printed line is worth little more than a faint rim.

The functions look for edges that run along an image's rows.
"""

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from perception_core.articulation.outline.plane import Image
from perception_core.geometry import Floats

_LOGARITHM = np.log(np.arange(256, dtype=np.float32) + 25)
"""A step then counts the same in light and in shade. The offset keeps the noise of black in check."""
_FAINT = 0.025
"""The change from one pixel to the next that is half believed."""


def shades(rgb: NDArray[np.uint8]) -> Image:
    return np.asarray(cv2.LUT(rgb, _LOGARITHM), np.float32)


def binned(image: Image, columns: int) -> Image:
    """Means of so many columns. Noise and lettering cancel along a line, and an edge does not."""
    count = max(image.shape[1] // columns, 1)
    mean = cv2.resize(image[:, : count * columns], (count, len(image)), interpolation=cv2.INTER_AREA)
    return np.asarray(mean, np.float32)


def contrast(shade: MatLike, rows_per_pixel: float = 1) -> Image:
    """The change of colour from one pixel to the next, down the image."""
    change = cv2.Sobel(shade, cv2.CV_32F, 0, 1, ksize=1, scale=rows_per_pixel / 2, borderType=cv2.BORDER_REPLICATE)
    return _length(change)


def _length(colours: MatLike) -> Image:
    return np.asarray(np.sqrt(cv2.transform(colours * colours, np.full((1, 3), 1 / 3))), np.float32)


def belief(change: MatLike) -> Image:
    return np.asarray(change**2 / (change**2 + _FAINT**2), np.float32)


def parting(above: MatLike, below: MatLike, faint: float) -> Image:
    """A weight for an edge between two shades. A printed frame, a seam or a cable has one shade on both sides.

    `faint` is the difference that is half believed.
    """
    return np.asarray(0.7 + 0.3 * belief(_length(above - below) * (_FAINT / faint)), np.float32)


def crests(values: Image) -> Image:
    """Zero but where a value tops those above and below it."""
    return np.asarray(values * (values >= widened(values, 1)), np.float32)


def widened(values: Image, rows: int) -> Image:
    return np.asarray(cv2.dilate(values, np.ones((2 * rows + 1, 1), np.uint8)), np.float32)


def darkness(rgb: Image, rows: int) -> tuple[Image, Image]:
    """The share of light lost since `rows` above, and since `rows` below. A thin dark line has both."""
    grey = cv2.transform(rgb, np.full((1, 3), 1 / 3))
    above, below = (cv2.dilate(grey, np.ones((rows + 1, 1), np.uint8), anchor=(0, at)) for at in (rows, 0))
    return np.asarray(1 - (grey + 4) / (above + 4), np.float32), np.asarray(1 - (grey + 4) / (below + 4), np.float32)


def peaks(profile: NDArray[np.floating]) -> NDArray[np.intp]:
    """Indices of the local maxima, highest first."""
    found = 1 + np.flatnonzero((profile[1:-1] > profile[:-2]) & (profile[1:-1] >= profile[2:]))
    return found[np.argsort(-profile[found])]


def summit(profile: NDArray[np.floating], index: int) -> float:
    """Between samples, by a parabola."""
    if not 0 < index < len(profile) - 1:
        return float(index)
    before, at, after = profile[index - 1 : index + 2]
    return index + float(np.clip((after - before) / max(2 * (2 * at - before - after), 1e-9), -1, 1))


def slanted_means(evidence: Image, rises: Floats) -> Image:
    """(rises, rows): the mean along the line through each row's middle that rises by so many rows in all."""
    height, width = evidence.shape
    rows = np.arange(height)[:, None] + rises[:, None, None] * ((np.arange(width) + 0.5) / width - 0.5)
    rows = rows.reshape(-1, width).astype(np.float32)
    columns = np.tile(np.arange(width, dtype=np.float32), (len(rows), 1))
    return np.asarray(cv2.remap(evidence, columns, rows, cv2.INTER_LINEAR).mean(axis=1).reshape(len(rises), height))


class Lines:
    """The evidence along some lines, `(n, samples)`, which other lines cross at samples `(n, m)`."""

    def __init__(self, evidence: Image, crossings: Floats) -> None:
        self._totals = np.pad(np.cumsum(evidence, axis=1), ((0, 0), (1, 0)))
        self._crossings = crossings

    def between(self) -> Floats:
        """(n, m, m): the mean from one crossing to another."""
        totals, at = self._total(self._crossings).astype(np.float32), self._crossings.astype(np.float32)
        lengths = at[:, None] - at[..., None]
        return np.asarray(np.abs(totals[:, None] - totals[..., None]) / np.maximum(np.abs(lengths), 1))

    def beside(self, start: float, end: float) -> Floats:
        """(n, m): the mean from `start` to `end` samples past each crossing."""
        return (self._total(self._crossings + end) - self._total(self._crossings + start)) / (end - start)

    def _total(self, at: Floats) -> Floats:
        at = np.clip(at, 0, self._totals.shape[1] - 1.001)
        before, after = (np.take_along_axis(self._totals, at.astype(int) + step, axis=1) for step in (0, 1))
        return np.asarray(before + (after - before) * (at % 1))
