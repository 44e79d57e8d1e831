"""The point, line and circle that fit weighted positions best, in closed form, and how sure each is."""

import math

import numpy as np

from perception_core.arm.compiled import helper, kernel
from perception_core.articulation.joints.eigen import eigen
from perception_core.articulation.joints.mlesac import offsets_from
from perception_core.articulation.joints.model import RESOLUTION, Candidate, Floats, Model

_SHALLOW = 0.15
"""An arc's variance across its chord, over that along it, below which it is under about half a turn."""
_STRAIGHT = 1e-5
"""Caps the radius at some 50,000 times the track's size."""
_RIDGE = 1e-15
_ORIGIN = (0.0, 0.0, 0.0)


def fit_curves(points: Floats, weights: Floats) -> dict[Model, Candidate]:
    """`weights` sum to one."""
    mean, centred, scatter = _scatter(points, weights)
    spreads, frame = eigen(scatter)
    across = offsets_from(centred, _ORIGIN, tuple(frame[2].tolist()), 0.0)
    if spreads[1] < _SHALLOW * spreads[2]:
        _aim_at_bow(frame, centred, across, weights, 1e-12 * spreads[2] ** 1.5)
    moments, level = _taubin(centred, frame, weights)
    shift, normal, radius = _circle(eigen(moments)[1][0], level, frame)
    around = offsets_from(centred, tuple(shift.tolist()), tuple(normal.tolist()), radius)
    return {
        "rigid": Candidate(mean, centred),
        "prismatic": Candidate(mean, across, frame[2]),
        "revolute": Candidate(mean + shift, around, normal, radius),
    }


@helper
def _dot(vectors: Floats, index: int, others: Floats, other: int) -> float:
    total = 0.0
    for axis in range(3):
        total += vectors[index, axis] * others[other, axis]
    return total


@helper
def _add_outer(moments: Floats, weight: float, terms: tuple[float, float, float]) -> None:
    for row in range(3):
        for column in range(3):
            moments[row, column] += weight * (terms[row] * terms[column])


@kernel
def _scatter(points: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean, the points less the mean, and their covariance."""
    mean, centred, scatter = np.zeros(3), np.empty((len(points), 3)), np.zeros((3, 3))
    for index, weight in enumerate(weights):
        for axis in range(3):
            mean[axis] += weight * points[index, axis]
    for index, weight in enumerate(weights):
        for axis in range(3):
            centred[index, axis] = points[index, axis] - mean[axis]
        _add_outer(scatter, weight, (centred[index, 0], centred[index, 1], centred[index, 2]))
    return mean, centred, scatter


@kernel
def _aim_at_bow(frame: Floats, centred: Floats, across: Floats, weights: Floats, least: float) -> None:
    """Turn the frame's middle row to the direction that varies as a parabola does along its last.

    Depth noise can exceed a shallow arc's bow, so the direction of the second widest spread will not do.
    """
    bend = np.zeros((1, 3))
    for index, weight in enumerate(weights):
        pull = weight * _dot(centred, index, frame, 2) ** 2
        for axis in range(3):
            bend[0, axis] += pull * across[index, axis]
    lengthwise = _dot(bend, 0, frame, 2)
    for axis in range(3):
        bend[0, axis] -= lengthwise * frame[2, axis]
    size = math.sqrt(_dot(bend, 0, bend, 0))
    if size > least:
        for axis in range(3):
            frame[1, axis] = bend[0, axis] / size


@kernel
def _taubin(centred: Floats, frame: Floats, weights: Floats) -> tuple[Floats, float]:
    """The moments whose least eigenvector is Taubin's circle, and the points' mean squared distance from their mean.

    Both are in the plane of the frame's last two rows. Unlike the plain algebraic fit, Taubin's does not shrink the
    circle of a short arc.
    """
    level, moments = RESOLUTION**4, np.zeros((3, 3))
    for index, weight in enumerate(weights):
        level += weight * (_dot(centred, index, frame, 2) ** 2 + _dot(centred, index, frame, 1) ** 2)
    for index, weight in enumerate(weights):
        x, y = _dot(centred, index, frame, 2), _dot(centred, index, frame, 1)
        _add_outer(moments, weight, ((x * x + y * y - level) / (2 * math.sqrt(level)), x, y))
    return moments, level


def _circle(solution: Floats, level: float, frame: Floats) -> tuple[Floats, Floats, float]:
    """The centre, from the mean, the normal and the radius that Taubin's eigenvector stands for."""
    curl, first, second = solution.tolist()
    curl = math.copysign(max(abs(curl), _STRAIGHT), curl) / math.sqrt(level)
    shift = np.array([0.0, -second / curl, -first / curl]).dot(frame)
    return shift, cross_matrix(frame[2]).dot(frame[1]), math.sqrt(shift.dot(shift) + level)


def cross_matrix(vector: Floats) -> Floats:
    x, y, z = vector.tolist()
    return np.array([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]])


def plane_basis(axis: Floats) -> Floats:
    """(2, 3): two unit vectors that make a right-handed frame with the axis as its third."""
    x, y, z = axis.tolist()
    a, b, c = (-y, x, 0.0) if abs(z) < 0.7 else (0.0, -z, y)
    return np.array([[a, b, c], [y * c - z * b, z * a - x * c, x * b - y * a]]) / math.hypot(a, b, c)


def values_on(curve: Candidate, points: Floats) -> Floats:
    """Each point's angle or distance along the curve, from an arbitrary origin."""
    if curve.values is not None:
        return curve.values
    if curve.axis is None:
        return np.zeros(len(points))
    if curve.radius is None:
        return _coordinates(points, curve.center, curve.axis[None])[0]
    flat = _coordinates(points, curve.center, plane_basis(curve.axis))
    return np.arctan2(flat[1], flat[0])


@kernel
def _coordinates(points: Floats, origin: Floats, directions: Floats) -> Floats:
    """(directions, n)"""
    coordinates = np.zeros((len(directions), len(points)))
    for row in range(len(directions)):
        for index in range(len(points)):
            for axis in range(3):
                coordinates[row, index] += (points[index, axis] - origin[axis]) * directions[row, axis]
    return coordinates


@helper
def _mean(weights: Floats, values: Floats) -> float:
    total = 0.0
    for index in range(len(weights)):
        total += weights[index] * values[index]
    return total


@kernel
def line_variances(offsets: Floats, values: Floats, weights: Floats) -> tuple[float, float]:
    """Of the direction and of the first position, for independent noise."""
    middle, noise, spread = _mean(weights, values), 0.0, RESOLUTION**4
    for index, weight in enumerate(weights):
        noise += weight * _dot(offsets, index, offsets, index)
        spread += weight * (values[index] - middle) ** 2
    direction, start = 0.0, 0.0
    for index, weight in enumerate(weights):
        slope = weight * (values[index] - middle) / spread
        direction, start = direction + slope**2, start + (weight + (values[0] - middle) * slope) ** 2
    noise *= len(values) / max(len(values) - 2, 1)
    return noise * direction, noise * start


def circle_variances(circle: Candidate, angles: Floats, weights: Floats) -> Floats:
    """Of the tilt (2), the centre (in the plane, then along the axis) and the radius, for independent noise."""
    assert circle.axis is not None
    assert circle.radius is not None
    # The radial and the axial offsets are both a constant plus a sinusoid of the angle.
    x, y, constant = _sinusoid_variances(angles, weights)
    axial, radial = _axial_and_radial(circle.offsets, circle.axis[None], weights)
    tilt = axial / (circle.radius**2 + RESOLUTION**2)
    return np.array([x * tilt, y * tilt, x * radial, y * radial, constant * axial, constant * radial])


@kernel
def _axial_and_radial(offsets: Floats, axis: Floats, weights: Floats) -> tuple[float, float]:
    """The mean squares along the axis (1, 3) and across it."""
    axial, whole = 0.0, 0.0
    for index, weight in enumerate(weights):
        axial += weight * _dot(offsets, index, axis, 0) ** 2
        whole += weight * _dot(offsets, index, offsets, index)
    return axial, max(whole - axial, 0.0)


@kernel
def _sinusoid_variances(angles: Floats, weights: Floats) -> tuple[float, float, float]:
    """Of the factors of the cosine and the sine, and of the constant, in a weighted fit to residuals of variance 1."""
    count = len(angles)
    xs, ys = np.empty(count), np.empty(count)
    for index in range(count):
        xs[index], ys[index] = math.cos(angles[index]), math.sin(angles[index])
    mean_x, mean_y, xx, xy, yy = _mean(weights, xs), _mean(weights, ys), _RIDGE, 0.0, _RIDGE
    for index, weight in enumerate(weights):
        x, y = xs[index] - mean_x, ys[index] - mean_y
        xx, xy, yy = xx + weight * x * x, xy + weight * x * y, yy + weight * y * y
    determinant, cosine, sine, constant = max(xx * yy - xy * xy, _RIDGE**2), 0.0, 0.0, 0.0
    for index, weight in enumerate(weights):
        x, y = weight * (xs[index] - mean_x) / determinant, weight * (ys[index] - mean_y) / determinant
        on_cosine, on_sine = yy * x - xy * y, xx * y - xy * x
        cosine, sine = cosine + on_cosine**2, sine + on_sine**2
        constant += (weight - mean_x * on_cosine - mean_y * on_sine) ** 2
    spare = count / max(count - 3, 1)
    return cosine * spare, sine * spare, constant * spare
