"""What the order of the samples says about outliers, whatever the joint: a part moves without jumps.

These kernels call each other, so they share a file.
"""

import numpy as np

from perception_core.arm.compiled import helper, kernel
from perception_core.articulation.joints.model import RESOLUTION, Floats, Mask

_NEIGHBOURS = 4
"""On either side. With a third of the samples bad, a good one nearly always has two good neighbours.

`steady` is unrolled for this number.
"""
_GATE = 30.0
"""Times the median squared residual: 3.7 standard deviations even if all the noise lies along one line."""
_SHORTEST_RUN = 3
_LONGEST_SKIP = 4


@helper
def _partition(values: Floats, low: int, high: int, limit: float) -> int:
    """Move what is under the limit to the front, and return where that ends. It has no branch to mispredict."""
    for index in range(low, high):
        # Unsigned, so that Numba emits no test for an index from the end.
        here, front = np.uint64(index), np.uint64(low)
        value = values[here]
        values[here], values[front] = values[front], value
        low += value < limit
    return low


@helper
def _ordered(a: float, b: float) -> tuple[float, float]:
    return a if a < b else b, a if a > b else b


@helper
def _ranked(values: Floats, count: int, rank: int) -> float:
    """The value that sorting the first `count` would put at `rank`. It reorders them."""
    low, high = 0, count
    while True:
        pivot = values[rank]
        split = _partition(values, low, high, pivot)
        if rank < split:
            high = split
        elif split > low:
            low = split
        else:  # The pivot is the least, so set aside all that equal it.
            low = _partition(values, low, high, np.nextafter(pivot, np.inf))
            if rank < low or low == split:
                return pivot


@helper
def _dot(points: Floats, a: int, b: int, c: int, d: int) -> float:
    """(a - b) . (c - d)"""
    total, i, j, k, m = 0.0, np.uint64(a), np.uint64(b), np.uint64(c), np.uint64(d)
    for axis in range(3):
        total += (points[i, axis] - points[j, axis]) * (points[k, axis] - points[m, axis])
    return total


@helper
def _apart(points: Floats, a: int, b: int) -> float:
    return _dot(points, a, b, a, b)


@helper
def _size(vectors: Floats, index: int) -> float:
    return vectors[index, 0] ** 2 + vectors[index, 1] ** 2 + vectors[index, 2] ** 2


@kernel
def from_median(points: Floats) -> Floats:
    """The offsets from the median of each coordinate."""
    count = len(points)
    offsets, scratch = np.empty((count, 3)), np.empty(count)
    for axis in range(3):
        for index in range(count):
            scratch[index] = points[index, axis]
        median = _ranked(scratch, count, count // 2)
        for index in range(count):
            offsets[index, axis] = points[index, axis] - median
    return offsets


@kernel
def directed(points: Floats) -> Mask:
    """The samples around which four steps in a row go the same way. Noise hardly ever does."""
    moving = np.zeros(len(points), np.bool_)
    for index in range(2, len(points) - 2):
        wiggle = 0.0
        for step in range(index - 2, index + 2):
            wiggle += _apart(points, step, step + 1)
        moving[index] = _apart(points, index - 2, index + 2) > 2.5 * wiggle
    return moving


@kernel
def steady(points: Floats) -> Mask:
    """False for spikes: samples that are much farther from their neighbours in time than those are from theirs."""
    count = len(points)
    keep = np.ones(count, np.bool_)
    if count <= 2 * _NEIGHBOURS:
        return keep
    nearest, usual, scratch = np.empty(count), np.empty(count), np.empty(count)
    for index in range(count):
        first = min(max(index - _NEIGHBOURS, 0), count - 2 * _NEIGHBOURS - 1)
        # The five least distances, in order. The first is the sample's own.
        a = b = c = d = e = np.inf
        for other in range(2 * _NEIGHBOURS + 1):
            a, rest = _ordered(a, _apart(points, index, first + other))
            b, rest = _ordered(b, rest)
            c, rest = _ordered(c, rest)
            d, rest = _ordered(d, rest)
            e, rest = _ordered(e, rest)
        nearest[index], usual[index] = c, e
    # A long burst of scatter is its own neighbourhood, so the whole track sets a limit too.
    for index in range(count):
        scratch[index] = _apart(points, index, (index + count // 2) % count)
    size = _ranked(scratch, count, 4 * count // 5)
    for index in range(count):
        scratch[index] = usual[index]
    overall = max(9 * _ranked(scratch, count, count // 2), size / 49, RESOLUTION**2)
    window = min(4 * _NEIGHBOURS - 1, count)
    for index in range(count):
        first = min(max(index - window // 2, 0), count - window)
        if nearest[index] <= min(overall, 9 * usual[first], 9 * usual[first + window - 1]):
            continue
        # Counting compares with the window's median without finding it.
        exceeded = 0
        for other in range(window):
            exceeded += nearest[index] > 9 * usual[first + other] + RESOLUTION**2
        keep[index] = nearest[index] <= overall and exceeded <= window // 2
    # A fast move is no spike: it goes on in the direction it came from.
    for index in range(count - 1):
        if keep[index] and keep[index + 1]:
            continue
        agreeing, length = 0, _apart(points, index, index + 1)
        for other in (index - 1, index + 1):
            agreeing += not 0 <= other < count - 1 or (
                _dot(points, other + 1, other, index + 1, index) > 0.4 * length
                and _apart(points, other + 1, other) < 4 * length
            )
        if agreeing == 2:
            keep[index] = keep[index + 1] = True
    return keep


@kernel
def unshifted(offsets: Floats, points: Floats) -> Mask:
    """False in bursts: runs that jump away from a model and later jump back by as much."""
    count = len(offsets)
    steps, keep, jumps, found = np.empty(count), np.ones(count, np.bool_), np.empty(count, np.intp), 0
    for index in range(count):
        steps[index] = _apart(offsets, index, max(index - 1, 0))
    least = 16 * _ranked(steps.copy(), count, count // 2) + RESOLUTION**2
    for index in range(2, count - 1):
        # The offset also jumps where a poor model's nearest point does. The sample itself has to jump.
        strides = max(_apart(points, index - 1, index - 2), _apart(points, index + 1, index))
        is_jump = steps[index] > max(least, 6 * steps[index - 1], 6 * steps[index + 1])
        if is_jump and _apart(points, index, index - 1) > 2 * strides:
            jumps[found], found = index, found + 1
    for first in range(found):
        away = jumps[first]
        outward = _size(offsets, away) > _size(offsets, away - 1)
        for back in jumps[first + 1 : min(first + 4, found)]:
            mismatch = steps[away] + steps[back] + 2 * _dot(offsets, away, away - 1, back, back - 1)
            if outward and keep[away - 1] and mismatch < 0.3 * steps[away] and 3 * (back - away) <= count:
                keep[away:back] = False
                break
    return keep


@helper
def _follow(offsets: Floats, points: Floats, moving: Mask, near: Mask, keep: Mask, jitter: float, way: int) -> None:
    """Walk away from each stretch of near samples, and keep what follows from it without a jump."""
    before, last, run, first, second = -1, -1, 0, -1, -1
    for step in range(len(offsets)):
        index = step if way > 0 else len(offsets) - 1 - step
        if near[index]:
            before, last, run = index if last < 0 else last, index, 0
            continue
        if last < 0 or abs(index - last) > _LONGEST_SKIP:
            continue
        jump, ahead = _apart(offsets, index, last), min(max(index + 2 * way, 0), len(offsets) - 1)
        goes_on = 0.5 * jump < _dot(offsets, ahead, index, index, last) and _apart(offsets, ahead, index) < 16 * jump
        # Setting off from rest, or already under way, a part keeps its pace.
        stride, pace = _apart(points, index, last), _apart(points, ahead, index)
        in_step = (run > 0 or not moving[last]) and stride <= 2 * pace
        # A long stride in the direction of travel is a few lost frames.
        is_gap = stride <= 25 * pace and _dot(points, ahead, index, index, last) > 0.9 * (stride * pace) ** 0.5
        if (
            jump <= jitter
            or goes_on
            or (moving[ahead] and (in_step or is_gap))
            or jump <= 2 * _apart(offsets, last, before)
        ):
            before, last, run = last, index, run + 1
            if run >= _SHORTEST_RUN:
                keep[first] = keep[second] = keep[index] = True
            first, second = second, index


@kernel
def trusted(offsets: Floats, points: Floats, tolerance: float) -> Mask:
    """The samples near a model, given their offsets from it, and those that leave it gradually.

    The second kind is real motion that the model fails to explain. Dropping it would make any path look like a line.
    An offset under `tolerance` is near however small the noise.
    """
    count = len(offsets)
    sizes, scratch = np.empty(count), np.empty(count)
    near, keep = np.ones(count, np.bool_), np.empty(count, np.bool_)
    for index in range(count):
        sizes[index] = _size(offsets, index)
    for _ in range(3):
        found = 0
        for index in range(count):
            scratch[found] = sizes[index]
            found += near[index]
        # A model hugs a few samples more closely than their noise warrants.
        gate = _GATE * (1 + 400 / found**2) * _ranked(scratch, found, found // 2) + (10 * RESOLUTION) ** 2
        gate = max(gate, tolerance**2)
        within = 0
        for index in range(count):
            keep[index] = near[index] = sizes[index] <= gate
            within += near[index]
        if within == count:
            return keep
        if within == found:
            break
    for index in range(count):
        scratch[index] = _apart(offsets, index, max(index - 1, 0))
    jitter = min(16 * _ranked(scratch, count, count // 2), gate)
    # A part shakes more while it is moved than at rest, where most samples may have been taken.
    found, moving = 0, directed(points)
    for index in range(1, count):
        if moving[index]:
            scratch[found] = _apart(offsets, index, index - 1)
            found += 1
    if found > count // 10 + _SHORTEST_RUN:
        jitter = max(jitter, 16 * _ranked(scratch, found, found // 2))
    for way in (1, -1):
        _follow(offsets, points, moving, near, keep, jitter, way)
    return keep
