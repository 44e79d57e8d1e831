"""A track cut into stretches of about equal length, and its residuals split into slow wander and jitter."""

import math

import numpy as np

from perception_core.arm.compiled import kernel
from perception_core.articulation.joints.model import RESOLUTION, Floats, Indices, Mask

STRETCHES = 16
_BLOCKS = 48


@kernel
def progress(points: Floats) -> Floats:
    """(n,) from 0 to 1, mostly by the distance travelled, so that a rest counts for little."""
    count = len(points)
    # A step is measured between the means of the blocks on either side, which keeps jitter from passing for travel.
    block, sums, travelled = max(count // _BLOCKS, 1), np.zeros((count + 1, 3)), np.zeros(count)
    for index in range(count):
        for axis in range(3):
            sums[index + 1, axis] = sums[index, axis] + points[index, axis] - points[0, axis]
    for index in range(1, count):
        reach, step = min(block, index, count - index), 0.0
        for axis in range(3):
            step += (sums[index + reach, axis] - 2 * sums[index, axis] + sums[index - reach, axis]) ** 2
        travelled[index] = travelled[index - 1] + math.sqrt(step) / reach**2
    whole = travelled[-1] + RESOLUTION**2
    for index in range(count):
        travelled[index] = 0.75 * travelled[index] / whole + 0.25 * index / count
    return travelled


def stretches(points: Floats) -> Indices:
    """The number of samples in each stretch."""
    if len(points) <= STRETCHES:
        return np.ones(len(points), np.intp)
    sizes = np.bincount((progress(points) * STRETCHES).astype(np.intp))
    return sizes[sizes > 0]


@kernel
def squared_means(residuals: Floats, sizes: Indices, accepted: Mask) -> tuple[Floats, Floats]:
    """For each stretch, the squared length of its mean residual, and how many samples that is the mean of."""
    means, counts, start = np.empty(len(sizes)), np.empty(len(sizes)), 0
    for stretch, size in enumerate(sizes):
        x, y, z, found = 0.0, 0.0, 0.0, 0
        for index in range(start, start + size):
            if accepted[index]:
                x, y, z, found = x + residuals[index, 0], y + residuals[index, 1], z + residuals[index, 2], found + 1
        counts[stretch], start = max(found, 1), start + size
        means[stretch] = (x * x + y * y + z * z) / counts[stretch] ** 2
    return means, counts


def inflation(residuals: Floats, sizes: Indices, accepted: Mask | None = None) -> float:
    """The factor by which correlation in time raises a variance that was worked out for independent residuals."""
    means, counts = squared_means(residuals, sizes, np.ones(len(residuals), bool) if accepted is None else accepted)
    kept = residuals if accepted is None else residuals[accepted]
    ratio = (means @ counts / max(len(sizes) - 2, 1)) / (np.vdot(kept, kept) / len(kept) + RESOLUTION**2)
    # Chance takes the ratio to 1.5; and it falls short of the truth, since correlation outlasts a stretch.
    return float(max(2 * ratio - 2, 1))


def roughness(residuals: Floats, sizes: Indices) -> float:
    """The mean square of the part of the stretches' means that no smooth curve follows."""
    means = np.add.reduceat(residuals, sizes.cumsum() - sizes) / sizes[:, None]
    return float(_jitter(means, np.ones(len(sizes), bool)).trace())


def principal_jitter(residuals: Floats, accepted: Mask) -> Floats:
    """The noise's principal variances, smallest first."""
    return np.linalg.eigvalsh(_jitter(residuals, accepted)) + RESOLUTION**2


@kernel
def _jitter(residuals: Floats, accepted: Mask) -> Floats:
    """Its covariance, from repeated differences, which remove all that is slow."""
    rest, count = np.empty((len(residuals), 3)), 0
    for index in range(len(residuals)):
        for axis in range(3):
            rest[count, axis] = residuals[index, axis]
        count += accepted[index]
    order, gain = (2, 6) if count < 10 else (3, 20)
    for done in range(order):
        for index in range(count - 1 - done):
            for axis in range(3):
                rest[index, axis] -= rest[index + 1, axis]
    # An estimate from few samples is often far too small.
    scale, covariance = (1 + 32 / count**2) / (gain * max(count - order, 1)), np.zeros((3, 3))
    for index in range(count - order):
        for row in range(3):
            for column in range(3):
                covariance[row, column] += scale * rest[index, row] * rest[index, column]
    return covariance
