"""The point, line and circle that fit weighted positions best, in closed form, and how sure each is."""

import math

import numpy as np

from perception_core.articulation.joints.model import RESOLUTION, Candidate, Floats, Model, squares

_SHALLOW = 0.15
"""An arc's variance across its chord, over that along it, below which it is under about half a turn."""
_STRAIGHT = 1e-5
"""Caps the radius at some 50,000 times the track's size."""


def fit_curves(points: Floats, weights: Floats) -> dict[Model, Candidate]:
    """`weights` sum to one."""
    mean = weights @ points
    centred = points - mean
    spreads, directions = np.linalg.eigh((centred.T * weights) @ centred)
    along, bow = directions[:, 2], directions[:, 1]
    x = centred @ along
    across = centred - x[:, None] * along
    if spreads[1] < _SHALLOW * spreads[2]:
        # Depth noise can exceed a shallow arc's bow, so take the direction that varies as a parabola does.
        bend = (weights * x * x) @ across
        bend -= (bend @ along) * along
        if (size := math.sqrt(bend @ bend)) > 1e-12 * spreads[2] ** 1.5:
            bow = bend / size
    y = centred @ bow
    # Taubin's fit: unlike the plain algebraic one, it does not shrink the circle of a short arc.
    reach = x * x + y * y
    level = weights @ reach + RESOLUTION**4
    scale = 2 * math.sqrt(level)
    terms = np.array([(reach - level) / scale, x, y])
    curl, first, second = np.linalg.eigh((terms * weights) @ terms.T)[1][:, 0]
    curl = math.copysign(max(abs(curl), _STRAIGHT), curl) / scale
    shift = -(first * along + second * bow) / (2 * curl)
    radius, normal = math.sqrt(shift @ shift + level), cross_matrix(along) @ bow
    return {
        "rigid": Candidate(mean, centred),
        "prismatic": Candidate(mean, across, along),
        "revolute": Candidate(mean + shift, _circle_offsets(centred - shift, normal, radius), normal, radius),
    }


def _circle_offsets(arms: Floats, axis: Floats, radius: float) -> Floats:
    flat = arms - (arms @ axis)[:, None] * axis
    return arms - flat * (radius / np.sqrt(squares(flat) + RESOLUTION**4))[:, None]


def cross_matrix(vector: Floats) -> Floats:
    x, y, z = vector
    return np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])


def plane_basis(axis: Floats) -> Floats:
    """(2, 3): two unit vectors that make a right-handed frame with the axis as its third."""
    cross = cross_matrix(axis)
    first = cross[:, np.argmin(np.abs(axis))]
    first = first / math.sqrt(first @ first)
    return np.array([first, cross @ first])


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
    influence = np.linalg.solve(weighted @ terms.T + 1e-15 * np.eye(3), weighted)
    shape = squares(influence) * len(angles) / max(len(angles) - 3, 1)
    axial = weights @ (circle.offsets @ circle.axis) ** 2
    radial = max(weights @ squares(circle.offsets) - axial, 0)
    tilt = axial / (circle.radius**2 + RESOLUTION**2)
    return shape[[0, 1, 0, 1, 2, 2]] * [tilt, tilt, radial, radial, axial, radial]
