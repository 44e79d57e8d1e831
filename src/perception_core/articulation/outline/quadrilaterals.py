"""Outlines of rectangular things in a colour picture, with no depth and no calibration."""

import cv2
import numpy as np
from numpy.typing import NDArray

from perception_core.articulation.outline import edges
from perception_core.articulation.outline.lines import STEP, PictureLines, find_lines
from perception_core.geometry import Floats, unit

_PIXELS = 640 * 400
"""Larger pictures are shrunk to so many."""
_SHORTEST, _LEAST_EVIDENCE = 24, 0.35
"""Of a side; pixels after shrinking."""
_SHARPEST_CORNER, _MOST_TAPER = np.radians(50), np.radians(30)
_MOST_SIDES, _SHORTLIST = 12_000, 150
_LARGE = 0.1
"""Of the picture. Below it, smaller counts as less likely."""
_FOCALS = (0.6, 0.85, 1.2, 1.8)
"""In picture widths."""
_CORNER = 6
"""Samples on either side of a corner."""


def find_quadrilaterals(rgb: NDArray[np.uint8]) -> tuple[Floats, Floats]:
    """Outlines (n, 4, 2), counter-clockwise as seen, and their scores from 0 to 1, best first. Many overlap."""
    size = np.array(rgb.shape[1::-1])
    shrunk = np.maximum(np.rint(size * min(1, np.sqrt(_PIXELS / size.prod()))), 1).astype(int)
    if shrunk.min() < _SHORTEST:
        return np.empty((0, 4, 2)), np.empty(0)
    small = np.asarray(cv2.resize(rgb, shrunk.tolist(), interpolation=cv2.INTER_AREA), np.uint8)
    outlines, scores = _closed(find_lines(small), shrunk)
    best = _varied(outlines, scores)
    outlines, scores = outlines[best], scores[best] * (0.65 + 0.35 * _distinctness(small, outlines[best]))
    order = np.argsort(-scores)
    return (outlines[order] + 0.5) * size / shrunk, scores[order]


def _closed(lines: PictureLines, size: NDArray[np.int_]) -> tuple[Floats, Floats]:
    """Every four lines that could be a rectangle in perspective, scored by their edges."""
    crossings, cosines = lines.crossings().astype(np.float32), np.abs(lines.directions @ lines.directions.T)
    points = lines.starts[:, None] + crossings[..., None] * lines.directions[:, None]
    corner = (cosines < np.cos(_SHARPEST_CORNER)) & ((points > -2) & (points < size + 1)).all(axis=-1)
    along = edges.Lines(lines.evidence, crossings / STEP)
    # [i, k, l] is the stretch of line i from line k to line l.
    means, lengths = along.between(), crossings[:, None] - crossings[..., None]
    side = corner[:, None] & corner[..., None] & (cosines > np.cos(_MOST_TAPER))
    side &= (means > _LEAST_EVIDENCE) & (np.abs(lengths) > _SHORTEST)
    first, start, end = np.nonzero(side & (lengths > 0))
    kept = np.argsort(-(means[first, start, end] ** 3) * lengths[first, start, end])[:_MOST_SIDES]
    first, start, end = first[kept], start[kept], end[kept]
    closing = side[:, start, end].T & side[start, first] & side[end, first]
    which, last = np.nonzero(
        closing & (np.arange(len(side)) > first[:, None]) & (np.minimum(start, end) > first)[:, None]
    )
    own = np.column_stack([first[which], end[which], last, start[which]])
    before, after = np.roll(own, 1, axis=1), np.roll(own, -1, axis=1)
    outlines, evidence, forwards = points[own, after], means[own, before, after], lengths[own, before, after] > 0

    def past_corners(near: float, far: float) -> Floats:
        """(2, n, 4): the evidence so many samples before each side's start, and after its end."""
        behind, ahead = along.beside(-far, -near), along.beside(near, far)
        return np.where(forwards, (behind[own, before], ahead[own, after]), (ahead[own, before], behind[own, after]))

    reached, overrun = past_corners(-1, -_CORNER - 1), past_corners(2, 2 * _CORNER)
    # Planks, tiles and the sides of a printed band run on past the corners. A thing's own sides stop there.
    scores = 0.55 * evidence.mean(axis=1) + 0.15 * evidence.min(axis=1) + 0.3 * reached.mean(axis=(0, 2))
    scores = np.clip(scores - 0.7 * overrun.mean(axis=(0, 2)), 0, 1)
    spans = np.roll(outlines, -1, axis=1) - outlines
    turns = spans[..., 0] * np.roll(spans, -1, axis=1)[..., 1] - spans[..., 1] * np.roll(spans, -1, axis=1)[..., 0]
    outlines = np.where(turns[:, :1, None] > 0, outlines[:, ::-1], outlines)
    convex = np.abs(np.sign(turns).sum(axis=1)) == 4
    return outlines[convex], scores[convex] * _plausibility(outlines[convex], size)


def _plausibility(outlines: Floats, size: NDArray[np.int_]) -> Floats:
    """From 0 to 1, by shape and place alone: square-cornered in space, not a strip, large, and near the middle."""
    sides = np.linalg.norm(np.roll(outlines, -1, axis=1) - outlines, axis=-1)
    large = np.minimum(np.sqrt(sides.prod(axis=1)) / size.prod() / _LARGE, 1) ** 0.18
    central = 1 - 0.15 * np.sum((2 * outlines.mean(axis=1) / size - 1) ** 2, axis=1)
    return np.asarray(_rectangularity((outlines - size / 2) / size.max()) * large * central)


def _rectangularity(outlines: Floats) -> Floats:
    """From 0 to 1: how like a book or a panel each is in space, under the kindest of the usual lenses.

    `outlines` are measured from the picture's middle, in shares of its width.
    """
    corners = np.concatenate([outlines, np.ones_like(outlines[..., :1])], axis=-1)
    # Only one set of depths, up to scale, makes a parallelogram of four rays.
    depths = np.abs(
        np.einsum(
            "nij,nij->ni",
            np.roll(corners, 1, axis=1),
            np.cross(np.roll(corners, 2, axis=1), np.roll(corners, 3, axis=1)),
        )
    )
    solid = corners * depths[..., None] * np.array([(1, 1, focal) for focal in _FOCALS])[:, None, None]
    sides = solid[:, :, 1:3] - solid[:, :, :2]
    lengths, first, second = np.linalg.norm(sides, axis=-1), unit(sides[:, :, 0]), unit(sides[:, :, 1])
    skew, facing = (
        (first * second).sum(axis=-1),
        np.abs((unit(np.cross(first, second)) * unit(solid.sum(axis=2))).sum(axis=-1)),
    )
    stout = np.minimum(2 * lengths.min(axis=-1) / lengths.max(axis=-1), 1)
    return np.asarray((np.exp(-((skew / 0.35) ** 2)) * np.sqrt(stout) * facing**0.3).max(axis=0))


def _varied(outlines: Floats, scores: Floats) -> NDArray[np.intp]:
    """The best, without near copies, so that one bold thing does not crowd out the rest."""
    order = np.argsort(-scores)[: 30 * _SHORTLIST]
    places = np.column_stack([outlines.min(axis=1), outlines.max(axis=1)])[order] // 8
    return order[np.sort(np.unique(places, axis=0, return_index=True)[1])[:_SHORTLIST]]


def _distinctness(rgb: NDArray[np.uint8], outlines: Floats) -> Floats:
    """From 0 to 1: how far the colours just beyond each side differ from those within the outline."""
    codes = cv2.transform(cv2.blur(rgb, (3, 3)) // 43, np.array([[36, 6, 1]]))
    inner, margin = 32, 5
    square = margin - 0.5 + inner * np.array([(0, 0), (0, 1), (1, 1), (1, 0)], np.float32)
    within, low, high = slice(margin, -margin), slice(margin - 1), slice(1 - margin, None)
    found = []
    for outline in outlines:
        to_square = cv2.getPerspectiveTransform(outline.astype(np.float32), square)
        flat = cv2.warpPerspective(
            codes, to_square, (inner + 2 * margin,) * 2, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE
        )
        parts = flat[within, within], flat[low, within], flat[high, within], flat[within, low], flat[within, high]
        shares = np.array([np.bincount(part.ravel(), minlength=216) / part.size for part in parts])
        found.append(1 - np.sqrt(shares[0] * shares[1:]).sum(axis=1).mean())
    return np.array(found)
