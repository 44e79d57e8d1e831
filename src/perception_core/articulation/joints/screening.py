"""What the order of the samples says about outliers, whatever the joint: a part moves without jumps.

These kernels call each other, so they share a file.
"""

import numpy as np

from perception_core.arm.compiled import helper, kernel
from perception_core.articulation.joints.model import RESOLUTION, Floats, Indices, Mask

_NEIGHBOURS = 4
"""On either side. With a third of the samples bad, a good one nearly always has two good neighbours."""
_GATE = 30.0
"""Times the median squared residual: 3.7 standard deviations even if all the noise lies along one line."""
_SHORTEST_RUN = 3
_LONGEST_SKIP = 4


@helper
def ranked(values: Floats, count: int, rank: int) -> float:
    """The value that sorting the first `count` would put at `rank`. It reorders them."""
    low, high = 0, count - 1
    while low < high:
        pivot, left, right = values[rank], low, high
        while left <= right:
            while values[left] < pivot:
                left += 1
            while values[right] > pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        if right < rank:
            low = left
        if rank < left:
            high = right
    return values[rank]


@helper
def _dot(points: Floats, a: int, b: int, c: int, d: int) -> float:
    """(a - b) . (c - d)"""
    total = 0.0
    for axis in range(3):
        total += (points[a, axis] - points[b, axis]) * (points[c, axis] - points[d, axis])
    return total


@helper
def _apart(points: Floats, a: int, b: int) -> float:
    return _dot(points, a, b, a, b)


def first_copies(rows: Floats) -> Indices:
    """For each row, the first that equals it. A repeated reading is no new evidence."""
    whole = np.ascontiguousarray(rows).view(f"V{rows.itemsize * rows.shape[1]}").ravel()
    _, firsts, groups = np.unique(whole, return_index=True, return_inverse=True)
    return firsts[groups]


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
        for other in range(2 * _NEIGHBOURS + 1):
            scratch[other] = _apart(points, index, first + other)
        usual[index] = ranked(scratch, 2 * _NEIGHBOURS + 1, _NEIGHBOURS)
        nearest[index] = ranked(scratch, _NEIGHBOURS, 2)
    # A long burst of scatter is its own neighbourhood, so the whole track sets a limit too.
    for index in range(count):
        scratch[index] = _apart(points, index, (index + count // 2) % count)
    size = ranked(scratch, count, count // 2)
    for index in range(count):
        scratch[index] = usual[index]
    overall = max(9 * ranked(scratch, count, count // 2), size / 25, RESOLUTION**2)
    window = min(4 * _NEIGHBOURS - 1, count)
    for index in range(count):
        first = min(max(index - window // 2, 0), count - window)
        if nearest[index] <= min(overall, 9 * usual[first], 9 * usual[first + window - 1]):
            continue
        for other in range(window):
            scratch[other] = usual[first + other]
        keep[index] = nearest[index] <= min(overall, 9 * ranked(scratch, window, window // 2) + RESOLUTION**2)
    # A fast move is no spike: it goes on in the direction it came from.
    for index in range(1, count - 2):
        before, step, after = index - 1, index + 1, index + 2
        length = _apart(points, index, step)
        if min(_dot(points, index, before, step, index), _dot(points, after, step, step, index)) > 0.4 * length:
            reach = _apart(points, before, index) + _apart(points, step, after)
            if reach < 4 * length:
                keep[index] = keep[step] = True
    return keep


@helper
def _follow(offsets: Floats, near: Mask, keep: Mask, jitter: float, start: int, stop: int, way: int) -> None:
    """Walk away from each stretch of near samples, and keep what follows from it without a jump."""
    before, last, run, first, second = -1, -1, 0, -1, -1
    for index in range(start, stop, way):
        if near[index]:
            before, last, run = index if last < 0 else last, index, 0
            continue
        if last < 0 or abs(index - last) > _LONGEST_SKIP:
            continue
        jump, ahead = _apart(offsets, index, last), min(max(index + 2 * way, 0), len(offsets) - 1)
        goes_on = 0.5 * jump < _dot(offsets, ahead, index, index, last) and _apart(offsets, ahead, index) < 16 * jump
        if jump <= jitter or goes_on or jump <= 2 * _apart(offsets, last, before):
            before, last, run = last, index, run + 1
            if run >= _SHORTEST_RUN:
                keep[first] = keep[second] = keep[index] = True
            first, second = second, index


@kernel
def trusted(offsets: Floats) -> Mask:
    """The samples near a model, given their offsets from it, and those that leave it gradually.

    The second kind is real motion that the model fails to explain. Dropping it would make any path look like a line.
    """
    count = len(offsets)
    sizes, scratch = np.empty(count), np.empty(count)
    near, keep = np.ones(count, np.bool_), np.empty(count, np.bool_)
    for index in range(count):
        sizes[index] = offsets[index, 0] ** 2 + offsets[index, 1] ** 2 + offsets[index, 2] ** 2
    for _ in range(3):
        found = 0
        for index in range(count):
            scratch[found] = sizes[index]
            found += near[index]
        # A model hugs a few samples more closely than their noise warrants.
        gate = _GATE * (1 + 400 / found**2) * ranked(scratch, found, found // 2) + (10 * RESOLUTION) ** 2
        for index in range(count):
            keep[index] = near[index] = sizes[index] <= gate
    for index in range(count):
        scratch[index] = _apart(offsets, index, max(index - 1, 0))
    jitter = min(16 * ranked(scratch, count, count // 2), gate)
    _follow(offsets, near, keep, jitter, 0, count, 1)
    _follow(offsets, near, keep, jitter, count - 1, -1, -1)
    return keep
