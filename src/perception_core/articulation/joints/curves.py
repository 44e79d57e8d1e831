"""The point, line and circle that fit weighted positions best, in closed form, and how sure each is."""

import math

import numpy as np

from perception_core.arm.compiled import kernel
from perception_core.articulation.joints.mlesac import offsets_from
from perception_core.articulation.joints.model import RESOLUTION, Candidate, Floats, Model, squares

_SHALLOW = 0.15
"""An arc's variance across its chord, over that along it, below which it is under about half a turn."""
_STRAIGHT = 1e-5
"""Caps the radius at some 50,000 times the track's size."""
_RIDGE = 1e-15 * np.eye(3)


def fit_curves(points: Floats, weights: Floats) -> dict[Model, Candidate]:
    """`weights` sum to one."""
    mean = weights @ points
    centred = points - mean
    spreads, directions = np.linalg.eigh((centred.T * weights) @ centred)
    along, bow = directions[:, 2].copy(), directions[:, 1].copy()
    across = offsets_from(centred, (0.0, 0.0, 0.0), tuple(along.tolist()), 0.0)
    if spreads[1] < _SHALLOW * spreads[2]:
        # Depth noise can exceed a shallow arc's bow, so take the direction that varies as a parabola does.
        bend = (weights * (centred @ along) ** 2) @ across
        bend -= (bend @ along) * along
        if (size := math.sqrt(bend @ bend)) > 1e-12 * spreads[2] ** 1.5:
            bow = bend / size
    moments, level = _taubin(centred @ along, centred @ bow, weights)
    curl, first, second = np.linalg.eigh(moments)[1][:, 0].tolist()
    curl = math.copysign(max(abs(curl), _STRAIGHT), curl) / math.sqrt(level)
    shift = along * (-first / curl) - bow * (second / curl)
    radius, normal = math.sqrt(shift @ shift + level), cross_matrix(along) @ bow
    around = offsets_from(centred, tuple(shift.tolist()), tuple(normal.tolist()), radius)
    return {
        "rigid": Candidate(mean, centred),
        "prismatic": Candidate(mean, across, along),
        "revolute": Candidate(mean + shift, around, normal, radius),
    }


@kernel
def _taubin(x: Floats, y: Floats, weights: Floats) -> tuple[Floats, float]:
    """The moments whose least eigenvector is Taubin's circle, and the points' mean squared distance from their mean.

    Unlike the plain algebraic fit, Taubin's does not shrink the circle of a short arc.
    """
    level, moments = RESOLUTION**4, np.zeros((3, 3))
    for index, weight in enumerate(weights):
        level += weight * (x[index] ** 2 + y[index] ** 2)
    for index, weight in enumerate(weights):
        terms = (x[index] ** 2 + y[index] ** 2 - level) / (2 * math.sqrt(level)), x[index], y[index]
        for row in range(3):
            for column in range(3):
                moments[row, column] += weight * terms[row] * terms[column]
    return moments, level


def cross_matrix(vector: Floats) -> Floats:
    x, y, z = vector.tolist()
    return np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])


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
        return (points - curve.center) @ curve.axis
    x, y = plane_basis(curve.axis) @ (points - curve.center).T
    return np.arctan2(y, x)


def line_variances(line: Candidate, values: Floats, weights: Floats) -> tuple[float, float]:
    """Of the direction and of the first position, for independent noise."""
    noise = weights @ squares(line.offsets) * len(values) / max(len(values) - 2, 1)
    values = values - weights @ values
    slope = weights * values / (weights @ values**2 + RESOLUTION**4)
    start = weights + values[0] * slope
    return float(noise * (slope @ slope)), float(noise * (start @ start))


def circle_variances(circle: Candidate, angles: Floats, weights: Floats) -> Floats:
    """Of the tilt (2), the centre (in the plane, then along the axis) and the radius, for independent noise."""
    assert circle.axis is not None
    assert circle.radius is not None
    # The radial and the axial offsets are both a constant plus a sinusoid of the angle.
    terms = np.array([np.cos(angles), np.sin(angles), np.ones(len(angles))])
    weighted = terms * weights
    influence = np.linalg.inv(weighted @ terms.T + _RIDGE) @ weighted
    x, y, constant = (squares(influence) * (len(angles) / max(len(angles) - 3, 1))).tolist()
    axial = weights @ (circle.offsets @ circle.axis) ** 2
    radial = max(weights @ squares(circle.offsets) - axial, 0)
    tilt = axial / (circle.radius**2 + RESOLUTION**2)
    return np.array([x * tilt, y * tilt, x * radial, y * radial, constant * axial, constant * radial])
