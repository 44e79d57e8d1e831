"""The joint models for tracks with orientations. On a hinge, one angle explains both the position and the turn."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from perception_core.articulation.joints.curves import angles_about, cross_matrix, plane_basis
from perception_core.articulation.joints.mlesac import consensus
from perception_core.articulation.joints.model import RESOLUTION, Candidate, Floats, Indices, Mask, Model, squares
from perception_core.articulation.joints.selection import TURN_PLAY, inflation
from perception_core.articulation.joints.screening import steady, trusted

_STEPS = 8
_BIAS = 2 * TURN_PLAY
"""An orientation this close to the model is not a flip."""
_ROUND_NOISE = 4.0
"""A noise covariance is drawn towards a sphere with the weight of this many samples."""


def with_orientations(
    curves: dict[Model, Candidate], points: Floats, quaternions: Floats, sizes: Indices, random: np.random.Generator
) -> dict[Model, Candidate]:
    twists, upright = _about_the_mean(quaternions)
    candidates = {name: replace(curve, twists=twists, upright=upright) for name, curve in curves.items()}
    axis, angles, usable = _first_guess(curves["revolute"], points, quaternions, twists, random)
    return candidates | {"revolute": _hinge(points, quaternions, sizes, axis, angles, usable)}


def _product(left: Floats, right: Floats) -> Floats:
    """Of quaternions, one of which may be single. `Rotation` takes ten times as long."""
    (x, y, z, w), (a, b, c, d) = left.T, right.T
    return np.array(
        [
            w * a + x * d + y * c - z * b,
            w * b - x * c + y * d + z * a,
            w * c + x * b - y * a + z * d,
            w * d - x * a - y * b - z * c,
        ]
    ).T


def _from(reference: Floats, quaternions: Floats) -> Floats:
    """The rotation vectors, in the world, that take one reference to each orientation."""
    turns = _product(quaternions, reference * [-1, -1, -1, 1])
    sines = np.sqrt(squares(turns[:, :3])) + 1e-300
    angles = np.copysign(2 * np.arctan2(sines, np.abs(turns[:, 3])), turns[:, 3])
    return np.ascontiguousarray(turns[:, :3] * (angles / sines)[:, None])


def _mean(quaternions: Floats) -> Floats:
    return np.linalg.eigh(quaternions.T @ quaternions)[1][:, -1]


def _upright(twists: Floats) -> Mask:
    return trusted(twists, twists, _BIAS)


def _about_the_mean(quaternions: Floats) -> tuple[Floats, Mask]:
    """The twists from the one orientation that most samples share, and which samples do."""
    jury = quaternions[:: len(quaternions) // 48 + 1]
    central = jury[np.argmin(np.sqrt(np.abs(1 - (jury @ jury.T) ** 2)).sum(axis=1))]
    twists = _from(central, quaternions)
    twists = _from(_mean(quaternions[_upright(twists)]), quaternions)
    return twists, _upright(twists)


def _first_guess(
    circle: Candidate, points: Floats, quaternions: Floats, twists: Floats, random: np.random.Generator
) -> tuple[Floats, Floats, Mask]:
    """An axis, angles and the samples to start from: by the positions or by the orientations, whichever are surer."""
    assert circle.axis is not None
    assert circle.radius is not None
    # Turns about one axis have their rotation vectors on a line, and their quaternions in a plane.
    usable = steady(twists)
    offsets = consensus(twists[usable], random)
    usable[usable] = trusted(offsets, twists[usable], _BIAS)
    *_, second, first = np.linalg.eigh(quaternions[usable].T @ quaternions[usable])[1].T
    angles = 2 * np.arctan2(quaternions @ second, quaternions @ first)
    by_position = angles_about(circle.center, circle.axis, points)
    # Signal over noise: the turn against its scatter, and the arc's bow against its own.
    turn = np.median(squares(twists)) / (np.median(squares(offsets)) + RESOLUTION**2)
    bow = circle.radius * (1 - abs(np.exp(1j * by_position).mean()))
    if bow**2 / (squares(circle.offsets).mean() + RESOLUTION**2) > (9 if turn > 3 else 0) and bow > RESOLUTION:
        return circle.axis, by_position, np.ones(len(points), bool)
    return _product(second, first * [-1, -1, -1, 1])[:3], angles, usable


def _precision(residuals: Floats, tangents: Floats, slack: Floats) -> Floats:
    """The inverse of the noise covariance. Each fitted angle hides the variance `slack` along its tangent."""
    scatter = residuals.T @ residuals + (tangents.T * slack) @ tangents
    sphere = (np.trace(scatter) / (3 * len(residuals)) + RESOLUTION**2) * np.eye(3)
    return np.linalg.inv((scatter + _ROUND_NOISE * sphere) / max(len(residuals) + _ROUND_NOISE - 2, 1))


def _hinge(
    points: Floats, quaternions: Floats, sizes: Indices, axis: Floats, angles: Floats, usable: Mask
) -> Candidate:
    """Maximum likelihood by Gauss-Newton, with every angle eliminated and both noise covariances estimated.

    The position is `center + cos(angle) arm + sin(angle) axis x arm`, and the orientation `turn(axis, angle) start`.
    """
    count = len(points)
    x, y = plane_basis(axis) @ points[usable].T
    phases, flat = np.exp(1j * angles[usable]), x + 1j * y
    swing = phases - phases.mean()
    lever = np.vdot(swing, flat) / (np.vdot(swing, swing).real + RESOLUTION**4)
    arm = np.array([lever.real, lever.imag]) @ plane_basis(axis)
    center = (points - _swung(arm, axis, angles))[usable].mean(axis=0)
    hidden, change = np.zeros(count), np.inf
    # Columns: the axis' tilt (2), the centre (3), the radius, and the start orientation's turn about the axis.
    slopes = np.zeros((count, 7, 6))
    slopes[:, 2:5, :3] = np.eye(3)
    for step in range(_STEPS + 1):
        turns = np.column_stack([np.sin(angles / 2)[:, None] * axis, np.cos(angles / 2)])
        starts = _product(turns * [-1, -1, -1, 1], quaternions)
        if not step:
            usable = usable.copy()
            usable[usable] = _about_the_mean(starts[usable])[1]
        twists = _from(_product(turns, _mean(starts[usable])), quaternions)
        basis, across = plane_basis(axis), cross_matrix(axis)
        radius = float(np.linalg.norm(arm))
        outward = _swung(arm / radius if radius > RESOLUTION**2 else basis[0], axis, angles)
        offsets = points - center - radius * outward
        usable = _upright(twists)
        if step == _STEPS or change < 0.5:
            break
        tangents = np.column_stack([radius * outward @ across.T, usable[:, None] * axis])
        precision = np.zeros((6, 6))
        precision[:3, :3] = _precision(offsets, tangents[:, :3], hidden)
        precision[3:, 3:] = _precision(twists[usable], tangents[usable, 3:], hidden[usable])
        residuals = np.column_stack([offsets, twists * usable[:, None]])
        for index, tilt in enumerate(basis):
            slopes[:, index, :3] = radius * outward @ cross_matrix(tilt).T
            # The start orientation is free, so only the part of the tilt that varies with the angle shows.
            swung = _swung(tilt, axis, angles)
            slopes[:, index, 3:] = usable[:, None] * (
                tilt - _swung(_swung_back(tilt, axis, swung[usable]), axis, angles)
            )
        slopes[:, 5, :3], slopes[:, 6, 3:] = outward, tangents[:, 3:]
        hidden = 1 / (np.einsum("ij,ij->i", tangents @ precision, tangents) + 1)
        # A marker's orientation is often biased by far more than it jitters. It then has to count for less.
        precision[:3, :3] /= inflation(offsets, sizes)
        precision[3:, 3:] /= inflation(twists, sizes, usable)
        pulls = tangents @ precision
        slack = 1 / (np.einsum("ij,ij->i", pulls, tangents) + 1)
        coupling, own = np.einsum("nij,nj->ni", slopes, pulls), np.einsum("ij,ij->i", pulls, residuals)
        rows = slopes.transpose(1, 0, 2).reshape(7, -1)
        weighted = (rows.reshape(-1, 6) @ precision).reshape(7, -1)
        normal = weighted @ rows.T - (coupling.T * slack) @ coupling
        covariance = np.linalg.inv(normal + np.diag(1e-12 * normal.diagonal() + 1e-2))
        move = covariance @ (weighted @ residuals.ravel() - coupling.T @ (slack * own))
        shifts = slack * (own - coupling @ move)
        change = move @ normal @ move + (shifts**2 / slack).mean() + (step < 2)
        lean = Rotation.from_rotvec(move[:2] @ basis).as_matrix()
        arm = lean @ (arm / radius if radius > RESOLUTION**2 else basis[0]) * (radius + move[5])
        axis, center, angles = lean @ axis, center + move[2:5], angles + shifts
    return Candidate(center, offsets, axis, radius, angles, twists, usable, covariance[:6, :6])


def _swung(arm: Floats, axis: Floats, angles: Floats) -> Floats:
    """(n, 3): a vector at right angles to the axis, turned about it by each angle."""
    return np.cos(angles)[:, None] * arm + np.sin(angles)[:, None] * (cross_matrix(axis) @ arm)


def _swung_back(arm: Floats, axis: Floats, swung: Floats) -> Floats:
    """The mean of the arm turned by the opposite angles: the mirror image, in the arm, of the mean of `swung`."""
    mean = swung.mean(axis=0)
    return 2 * (mean @ arm) * arm - mean
