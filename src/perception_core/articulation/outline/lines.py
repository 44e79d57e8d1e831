"""The long straight lines of a picture, and the evidence for an edge along each."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from perception_core.articulation.outline import edges
from perception_core.articulation.outline.plane import Image
from perception_core.geometry import Floats

_MOST_LINES, _MOST_SEGMENTS, _SHORTEST = 110, 600, 10
_IN_LINE = 1.3
"""Pixels."""
_OPPONENTS = np.array([(1 / 3, 1 / 3, 1 / 3, 0), (0.9, -0.9, 0, 128), (0.45, 0.45, -0.9, 128)])
"""Brightness, red against green, and yellow against blue: an edge may show in just one."""
STEP = 2
"""Pixels from one sample of evidence to the next."""


@dataclass(frozen=True, eq=False)
class PictureLines:
    starts: Floats
    """(n, 2) outside the picture, with a pixel's centre at whole numbers."""
    directions: Floats
    evidence: Image
    """(n, samples) from each start."""

    def crossings(self) -> Floats:
        """(n, n): how many pixels along each line another crosses it. Very far for parallel ones."""
        normals = _normals(self.directions)
        sines = self.directions @ normals.T
        apart = (self.starts * normals).sum(axis=1) - self.starts @ normals.T
        return np.asarray(apart / np.where(np.abs(sines) < 1e-6, 1e-6, sines))


def find_lines(rgb: NDArray[np.uint8]) -> PictureLines:
    points, directions = _joined(_segments(rgb))
    size = np.array(rgb.shape[1::-1])
    reach = float(np.hypot(*size)) / 2
    starts = points + directions * (((size / 2 - points) * directions).sum(axis=1, keepdims=True) - reach)
    along = starts[:, None] + directions[:, None] * np.arange(STEP / 2, 2 * reach, STEP)[:, None]
    return PictureLines(
        starts, directions, _evidence(rgb, along, directions) if len(starts) else np.zeros((0, 1), "f4")
    )


def _segments(rgb: NDArray[np.uint8]) -> Floats:
    """(n, 2, 2), longest first."""
    ends = np.empty((0, 2, 2))
    # Cameras and codecs keep colour at half the resolution of brightness.
    for channel, scale in zip(cv2.split(cv2.transform(rgb, _OPPONENTS)), (0.8, 0.5, 0.5), strict=True):
        if (found := cv2.createLineSegmentDetector(cv2.LSD_REFINE_STD, scale, 0.6, 1.2).detect(channel)[0]) is not None:
            ends = np.concatenate([ends, found.reshape(-1, 2, 2) + (0.5 / scale - 0.5)])
    lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
    return np.asarray(ends[np.argsort(-lengths)[: min(_MOST_SEGMENTS, int((lengths > _SHORTEST).sum()))]])


def _joined(segments: Floats) -> tuple[Floats, Floats]:
    """A point on each line and its direction. Print and fingers break an edge into pieces, which are joined here."""
    # As complex numbers, a division turns every end into a line's own frame.
    starts, ends = (segments @ (1, 1j)).T
    lengths, middles = np.abs(ends - starts), (starts + ends) / 2
    free, lines = np.ones(len(segments), bool), []
    for seed in range(len(segments)):
        if not free[seed]:
            continue
        point, direction, length = middles[seed], (ends[seed] - starts[seed]) / lengths[seed], lengths[seed]
        for _ in range(2):
            first, last = (starts - point) / direction, (ends - point) / direction
            members = free & (np.maximum(np.abs(first.imag), np.abs(last.imag)) < _IN_LINE)
            members &= np.minimum(np.abs(first.real), np.abs(last.real)) < 3 * length + 30
            if np.count_nonzero(members) < 2:
                break
            weights = lengths[members]
            length = weights.sum()
            point = weights @ middles[members] / length
            direction = np.exp(
                0.5j * np.angle(weights @ ((starts[members] - point) ** 2 + (ends[members] - point) ** 2))
            )
        free &= ~members
        lines.append((length, point.real, point.imag, direction.real, direction.imag))
    best = np.array(sorted(lines, reverse=True)[:_MOST_LINES]).reshape(-1, 5)
    return best[:, 1:3], best[:, 3:]


def _evidence(rgb: NDArray[np.uint8], along: Floats, directions: Floats) -> Image:
    """An edge counts where it runs with the line and is strongest on it."""
    shade, normals = cv2.GaussianBlur(edges.shades(rgb), (0, 0), 0.7), _normals(directions)
    rows = along[:, None] + np.arange(-3, 4)[:, None, None] * normals[:, None, None]
    strips = cv2.remap(
        shade, rows.reshape(-1, along.shape[1], 2).astype("f4"), None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
    )
    across = edges.contrast(cv2.blur(strips, (3, 1))).reshape(len(along), 7, -1)
    lengthwise = edges.contrast(cv2.transpose(strips[3::7]), 1 / STEP).T
    on, beside = across[:, 2:5].max(axis=1), across[:, [1, 5]].max(axis=1)
    inside = ((along >= 0) & (along <= np.array(rgb.shape[1::-1]) - 1)).all(axis=-1)
    aligned = np.clip(2 - 4 * lengthwise / (on + 1e-6), 0, 1)
    crest = np.clip(2 * on / (beside + 1e-6) - 1, 0, 1)
    parting = edges.parting(strips[::7], strips[6::7], faint=0.115)
    return np.asarray(edges.belief(1.5 * on) * aligned * crest * parting * inside, np.float32)


def _normals(directions: Floats) -> Floats:
    return np.asarray(directions[:, ::-1] * (-1, 1))
