"""A track cut into stretches of about equal length, and its residuals split into slow wander and jitter."""

import math
from functools import lru_cache

import numpy as np

from perception_core.arm.compiled import kernel
from perception_core.articulation.joints.eigen import eigen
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


@kernel
def stretches(places: Floats) -> tuple[Indices, Floats]:
    """From the samples' `progress`: how many are in each stretch, and weights that give the stretches equal say."""
    count = len(places)
    sizes, weights = np.zeros(STRETCHES, np.intp), np.empty(count)
    found, last = 0, -1
    for index in range(count):
        place = index if count <= STRETCHES else min(int(places[index] * STRETCHES), STRETCHES - 1)
        found, last = found + (place > last), max(place, last)
        sizes[found - 1] += 1
    start = 0
    for size in sizes:
        for index in range(start, start + size):
            weights[index] = 1 / (size * found)
        start += int(size)
    return sizes[:found], weights


@kernel
def stretch_means(residuals: Floats, sizes: Indices, accepted: Mask) -> tuple[Floats, Floats, Floats]:
    """For each stretch, its mean residual, that mean's squared length, and how many samples it is the mean of."""
    means, squared, counts, start = np.empty((len(sizes), 3)), np.empty(len(sizes)), np.empty(len(sizes)), 0
    for stretch, size in enumerate(sizes):
        x, y, z, found = 0.0, 0.0, 0.0, 0
        for index in range(start, start + size):
            if accepted[index]:
                x, y, z, found = x + residuals[index, 0], y + residuals[index, 1], z + residuals[index, 2], found + 1
        count, start = max(found, 1), start + size
        means[stretch, 0], means[stretch, 1], means[stretch, 2] = x / count, y / count, z / count
        squared[stretch], counts[stretch] = (x * x + y * y + z * z) / count**2, count
    return means, squared, counts


@kernel
def mean_square(residuals: Floats, accepted: Mask) -> float:
    total, found = 0.0, 0
    for index in range(len(residuals)):
        if accepted[index]:
            total += residuals[index, 0] ** 2 + residuals[index, 1] ** 2 + residuals[index, 2] ** 2
            found += 1
    return total / found


@lru_cache(maxsize=8)
def everything(count: int) -> Mask:
    """Accepts every sample. It is shared, so it must not be written to."""
    return np.ones(count, bool)


def inflation(residuals: Floats, sizes: Indices, accepted: Mask | None = None) -> float:
    """The factor by which correlation in time raises a variance that was worked out for independent residuals."""
    accepted = everything(len(residuals)) if accepted is None else accepted
    _, squared, counts = stretch_means(residuals, sizes, accepted)
    ratio = float(squared.dot(counts)) / max(len(sizes) - 2, 1) / (mean_square(residuals, accepted) + RESOLUTION**2)
    # Chance takes the ratio to 1.5; and it falls short of the truth, since correlation outlasts a stretch.
    return max(2 * ratio - 2, 1.0)


def roughness(means: Floats) -> float:
    """The mean square of the part of the stretches' means that no smooth curve follows."""
    return float(sum(_jitter(means, everything(len(means))).diagonal().tolist()))


def principal_jitter(residuals: Floats, accepted: Mask) -> list[float]:
    """The noise's principal variances, smallest first."""
    return [value + RESOLUTION**2 for value in eigen(_jitter(residuals, accepted))[0].tolist()]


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
