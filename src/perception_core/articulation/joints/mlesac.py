"""MLESAC (Torr and Zisserman 2000): of many lines and circles through a few samples, the most likely one.

The likelihood mixes Gaussian inliers with uniform outliers. Each guess brings its own estimate of the noise and of the
share of outliers, so there is no threshold to set. A still part needs no guess of its own: any line through it serves.
"""

import math
from functools import lru_cache

import numpy as np

from perception_core.arm.compiled import helper, kernel
from perception_core.articulation.joints.model import RESOLUTION, Floats, Indices

_GUESSES = 48
"""With half of the samples bad, all of this many triples are spoilt once in 600 times."""
_JURY = 64
"""Guesses are scored on this many samples, so their cost does not grow with the track."""

Vector = tuple[float, float, float]


@lru_cache(maxsize=8)
def draws(seed: int) -> Indices:
    """(2, guesses, 3) random 32-bit fractions of a track: a set for its positions, and one for its orientations."""
    return np.random.default_rng(seed).integers(2**32, size=(2, _GUESSES, 3))


@helper
def _row(points: Floats, index: int) -> Vector:
    return points[index, 0], points[index, 1], points[index, 2]


@helper
def _column(points: Floats, index: int) -> Vector:
    return points[0, index], points[1, index], points[2, index]


@helper
def _plus(a: Vector, scale: float, b: Vector) -> Vector:
    return a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2]


@helper
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@helper
def _unit(a: Vector) -> Vector:
    return _plus((0.0, 0.0, 0.0), 1 / math.sqrt(_dot(a, a) + 1e-300), a)


@helper
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@helper
def _offset(point: Vector, center: Vector, axis: Vector, radius: float) -> Vector:
    """From a circle about the axis. A radius of zero stands for the axis itself, a line."""
    arm = _plus(point, -1.0, center)
    flat = _plus(arm, -_dot(arm, axis), axis)
    return _plus(arm, -radius, _unit(flat)) if radius else flat


@kernel
def offsets_from(points: Floats, center: Vector, axis: Vector, radius: float) -> Floats:
    offsets = np.empty((len(points), 3))
    for index in range(len(points)):
        offsets[index, 0], offsets[index, 1], offsets[index, 2] = _offset(_row(points, index), center, axis, radius)
    return offsets


@helper
def _scale(sizes: Floats) -> float:
    """The mean of the smaller squared distances, which outliers hardly move."""
    variance = 0.0
    for index in range(len(sizes)):
        variance += sizes[index] / len(sizes)
    for _ in range(4):
        total, found = 0.0, 0
        for index in range(len(sizes)):
            small = sizes[index] <= variance
            total, found = total + (sizes[index] if small else 0.0), found + small
        if found <= max(len(sizes) // 2, 6):
            break
        variance = total / found
    return variance + RESOLUTION**2


@helper
def _decay(x: float) -> float:
    """exp(-x) to eight digits, and 0 from 25 on. Unlike `math.exp`, it compiles to vector instructions."""
    value = 1.0
    for term in range(7, 0, -1):
        value = 1 - value * x * (1 / (256 * term))
    for _ in range(8):
        value *= value
    return value if x < 25 else 0.0


@helper
def _log_likelihood(sizes: Floats, variance: float, area: float, densities: Floats) -> float:
    """Of squared distances across a curve, with outliers spread over `area`, after a step of EM from `variance`."""
    share = 0.5
    for _ in range(2):
        weight, total = 1e-9, 0.0
        peak, floor = share / (2 * math.pi * variance), (1 - share) / area
        for index in range(len(sizes)):
            inlier = peak * _decay(sizes[index] / (2 * variance))
            densities[index], belief = inlier + floor, inlier / (inlier + floor)
            weight, total = weight + belief, total + sizes[index] * belief
        variance, share = total / (2 * weight) + RESOLUTION**2, min(weight / len(sizes), 0.99)
    score, product = 0.0, 1.0
    for density in densities:
        product *= density
        if not 1e-100 < product < 1e100:
            score, product = score + math.log(product), 1.0
    return score + math.log(product)


@kernel
def consensus(points: Floats, fractions: Indices) -> Floats:
    """The offsets (n, 3) of the points from the most likely line or circle. `fractions` is a set of `draws`."""
    count = min(len(points), _JURY)
    # A coordinate to a row, for vector instructions.
    jury, sizes, densities = np.empty((3, count)), np.empty(count), np.empty(count)
    for index in range(count):
        jury[0, index], jury[1, index], jury[2, index] = _row(points, index * len(points) // count)
    section = RESOLUTION**2
    for index in range(count):
        gap = _plus(_column(jury, index), -1.0, _column(jury, (index + count // 2) % count))
        section += 4 * _dot(gap, gap) / count
    best, best_score, tightest = (_row(points, 0), (1.0, 0.0, 0.0), 0.0), -math.inf, math.inf
    for guess in range(len(fractions)):
        origin = _row(points, fractions[guess, 0] * len(points) >> 32)
        u = _plus(_row(points, fractions[guess, 1] * len(points) >> 32), -1.0, origin)
        v = _plus(_row(points, fractions[guess, 2] * len(points) >> 32), -1.0, origin)
        normal = _cross(u, v)
        area = _dot(normal, normal)
        for bent in range(2):
            center, axis, radius = origin, _unit(u if _dot(u, u) > _dot(v, v) else v), 0.0
            if bent:
                if area <= 1e-12 * _dot(u, u) * _dot(v, v):
                    continue
                arm = _plus((0.0, 0.0, 0.0), _dot(u, u) / (2 * area), _cross(v, normal))
                arm = _plus(arm, _dot(v, v) / (2 * area), _cross(normal, u))
                center, axis, radius = _plus(origin, 1.0, arm), _unit(normal), math.sqrt(_dot(arm, arm))
            for index in range(count):
                offset = _offset(_column(jury, index), center, axis, radius)
                sizes[index] = _dot(offset, offset)
            scale = _scale(sizes)
            tightest = min(tightest, scale)
            # Most guesses are hopeless, and the likelihood is the costly part.
            if scale > 6 * tightest:
                continue
            score = _log_likelihood(sizes, scale, section, densities) - bent * math.log(count)
            if score > best_score:
                best, best_score = (center, axis, radius), score
    return offsets_from(points, *best)
