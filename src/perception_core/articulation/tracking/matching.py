"""Compares two views of a face by their fine texture, whatever its contrast."""

from typing import NamedTuple

import cv2
import numpy as np

from perception_core.articulation.tracking.planes import Mask
from perception_core.articulation.tracking.views import TILE, Samples, tile_means
from perception_core.geometry import Floats

_FINEST = 1.2
"""Samples. Detail below this is mostly noise."""
_LEAST_CONTRAST = 0.4
"""Grey levels, after filtering. Fainter texture is not amplified in full."""
_ALIKE = 12
"""Filtered samples that are worth one independent one."""
_BEST_SHIFT = 0.1
"""Samples. No tile is trusted beyond this, so that one strong edge, such as a shadow's, cannot outvote the rest."""


class Texture(NamedTuple):
    values: Samples
    """About 0 on average, with a spread of up to 1 everywhere."""
    along_x: Samples
    along_y: Samples


class Match(NamedTuple):
    """For each tile."""

    directions: Floats
    """(..., 2, 2): two unit vectors at right angles. Wood grain fixes the shift along one of them alone."""
    shifts: Floats
    """(..., 2), in samples along those."""
    weights: Floats
    """(..., 2): one over each shift's variance."""
    correlation: Floats
    evidence: Floats
    """The number of independent samples with texture."""


def texture(gray: Samples, blur: Floats) -> Texture:
    """`blur` is the covariance, in samples, by which the other view is softer; negative where it is sharper."""
    variances, axes = np.linalg.eigh(blur)
    variances = np.clip(variances, 0, 16) + _FINEST**2
    reach = int(2.5 * np.sqrt(variances.max()) + 0.5)
    offsets = np.stack(np.meshgrid(*[np.arange(-reach, reach + 1)] * 2), axis=-1) @ axes
    kernel = np.exp(-0.5 * (offsets**2 / variances).sum(axis=-1)).astype(np.float32)
    smooth = cv2.filter2D(gray, -1, kernel / kernel.sum())
    detail = smooth - cv2.blur(smooth, (9, 9))
    values = np.asarray(detail / cv2.sqrt(cv2.blur(detail * detail, (9, 9)) + _LEAST_CONTRAST**2), np.float32)
    along_x, along_y = (np.asarray(cv2.Sobel(values, -1, x, 1 - x, ksize=1, scale=0.5), np.float32) for x in (1, 0))
    return Texture(values, along_x, along_y)


def search(before: Samples, now: Samples) -> Floats:
    """The shift in samples, along x and y, at which `before` is best found in `now`, a tile larger all round."""
    scores = cv2.matchTemplate(now, before, cv2.TM_CCORR)
    offsets = np.arange(-TILE, TILE + 1)
    # Along a grain every shift fits, so the small ones are favoured.
    favour = 1 / (1 + 0.08 * np.hypot(offsets, offsets[:, None]))
    return offsets[list(cv2.minMaxLoc(scores * favour)[3])].astype(float)


def match(before: Texture, now: Texture, counted: Mask) -> Match:
    """One Lucas-Kanade step for each tile, which holds for shifts of up to about two samples."""
    mask = counted.astype(np.float32)
    old, old_x, old_y = (image * mask for image in before)
    new = now.values * mask
    energies = tile_means(old * old), tile_means(new * new)
    shared, energy = tile_means(old * new), np.sqrt(energies[0] * energies[1])
    correlation = shared / np.maximum(energy, 1e-6)
    # Each view's gradient is multiplied by the other's, since noise times itself would pass for texture.
    mixed = tile_means(old_x * now.along_y + old_y * now.along_x) / 2
    xx, yy = tile_means(old_x * now.along_x), tile_means(old_y * now.along_y)
    angle, radius = np.arctan2(2 * mixed, xx - yy) / 2, np.hypot(mixed, (xx - yy) / 2)
    cos, sin = np.cos(angle), np.sin(angle)
    directions = np.stack([cos, sin, -sin, cos], axis=-1).reshape(*angle.shape, 2, 2)
    strengths = np.maximum(np.stack([radius, -radius], axis=-1) + (xx + yy)[..., None] / 2, 1e-6)
    pulls = np.stack([tile_means(old * now.along_x - new * old_x), tile_means(old * now.along_y - new * old_y)], -1) / 2
    shifts = np.einsum("...ij,...j->...i", directions, pulls) / strengths
    unexplained = 2 * np.maximum(energy - shared, 0.02 * tile_means(mask) + 1e-4)
    variances = (unexplained * _ALIKE / TILE**2)[..., None] / strengths * (1 + 0.02 / strengths)
    usable = (correlation > 0.15)[..., None] & (np.abs(shifts) < 4)
    return Match(directions, shifts, usable / (variances + _BEST_SHIFT**2), correlation, energy * TILE**2 / _ALIKE)
