"""The joint models for tracks with orientations. On a hinge, one angle explains both the position and the turn."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from perception_core.articulation.joints.curves import cross_matrix, plane_basis, values_on
from perception_core.articulation.joints.mlesac import consensus
from perception_core.articulation.joints.model import RESOLUTION, Candidate, Floats, Indices, Mask, Model, squares
from perception_core.articulation.joints.screening import steady, trusted
from perception_core.articulation.joints.selection import LONGEST_ARM, TURN_PLAY
from perception_core.articulation.joints.stretches import inflation

_STEPS = 6
_SHORT_TURN = 0.25
"""Radians, as a root mean square: an arc of some 50 degrees."""
_CONJUGATE = np.array([-1.0, -1.0, -1.0, 1.0])
_BIAS = 2 * TURN_PLAY
"""An orientation this close to the model is not a flip."""
_ROUND_NOISE = 4.0
"""A noise covariance is drawn towards a sphere with the weight of this many samples."""


def with_orientations(
    curves: dict[Model, Candidate], points: Floats, quaternions: Floats, sizes: Indices, fractions: Indices
) -> dict[Model, Candidate]:
    twists, upright = _about_the_mean(quaternions)
    candidates = {name: replace(curve, twists=twists, upright=upright) for name, curve in curves.items()}
    axis, angles, usable = _first_guess(curves, points, quaternions, twists, fractions)
    return candidates | {"revolute": _Hinge(points, quaternions, axis, angles, usable).fitted(sizes)}


def _product(left: Floats, right: Floats) -> Floats:
    """Of quaternions, either of which may be single. `Rotation` takes several times as long."""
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
    """The rotation vectors, in the world, that take the reference, or each one's own, to each orientation."""
    turns = _product(quaternions, reference * _CONJUGATE)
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
    curves: dict[Model, Candidate], points: Floats, quaternions: Floats, twists: Floats, fractions: Indices
) -> tuple[Floats, Floats, Mask]:
    """An axis, angles and the orientations to start from: by whichever stands clearest of its noise."""
    line, circle = curves["prismatic"], curves["revolute"]
    assert circle.axis is not None
    assert circle.radius is not None
    # An arc's bow goes first, since positions never flip.
    angles = values_on(circle, points)
    bow = circle.radius * (1 - abs(np.exp(1j * angles).mean()))
    if bow**2 > 9 * squares(circle.offsets).mean() + RESOLUTION**2:
        return circle.axis, angles, np.ones(len(points), bool)
    # Turns about one axis have their rotation vectors on a line, and their quaternions in a plane.
    usable = steady(twists)
    offsets = consensus(twists[usable], fractions)
    usable[usable] = trusted(offsets, twists[usable], _BIAS)
    travel, turned = values_on(line, points), squares(twists[usable]).mean()
    clarity = turned / (np.median(squares(offsets)) + RESOLUTION**2)
    if turned < _SHORT_TURN**2 and travel.var() > clarity * squares(line.offsets).mean():
        # Over a short arc, the angle grows in step with the distance along its chord.
        travel = travel - travel[usable].mean()
        rate = travel[usable] @ twists[usable] / (travel[usable] @ travel[usable] + RESOLUTION**4)
        if (size := np.linalg.norm(rate)) > 0:
            return rate / size, size * travel, usable
    *_, second, first = np.linalg.eigh(quaternions[usable].T @ quaternions[usable])[1].T
    return _product(second, first * _CONJUGATE)[:3], 2 * np.arctan2(quaternions @ second, quaternions @ first), usable


def _precision(residuals: Floats, tangents: Floats, hidden: Floats) -> Floats:
    """The inverse of the noise covariance. Each fitted angle hides the variance `hidden` along its tangent."""
    scatter = residuals.T @ residuals + (tangents.T * hidden) @ tangents
    sphere = (scatter.trace() / (3 * len(residuals)) + RESOLUTION**2) * np.eye(3)
    return np.linalg.inv((scatter + _ROUND_NOISE * sphere) / (len(residuals) + _ROUND_NOISE - 2))


class _Hinge:
    """Maximum likelihood by Gauss-Newton, with every angle eliminated and both noise covariances estimated.

    A position is `center + radius * turn(axis, angle) outward`, and an orientation `turn(axis, angle) start`.
    """

    def __init__(self, points: Floats, quaternions: Floats, axis: Floats, angles: Floats, upright: Mask) -> None:
        self.points, self.quaternions, self.axis, self.angles = points, quaternions, axis, angles
        basis = plane_basis(axis)
        x, y = basis @ points[upright].T
        phases = np.exp(1j * angles[upright])
        phases -= phases.mean()
        lever = np.vdot(phases, x + 1j * y) / (np.vdot(phases, phases).real + RESOLUTION**4)
        self.radius, self.outward = (
            float(abs(lever)),
            np.array([np.cos(np.angle(lever)), np.sin(np.angle(lever))]) @ basis,
        )
        self.center = (points - self.radius * self._swung(self.outward))[upright].mean(axis=0)
        self.upright = upright.copy()
        self.upright[upright] = _about_the_mean(self._starts()[upright])[1]
        self.hidden = np.zeros(len(points))
        self._measure()

    def fitted(self, sizes: Indices) -> Candidate:
        for step in range(_STEPS):
            change, variances = self._step(sizes)
            self._measure()
            # The first steps work with a rough idea of the noise. A slide is a hinge that never stops widening.
            if (step and change < 1) or abs(self.radius) > 2 * LONGEST_ARM:
                break
        return Candidate(
            self.center, self.offsets, self.axis, abs(self.radius), self.angles, self.twists, self.upright, variances
        )

    def _swung(self, arm: Floats) -> Floats:
        """(n, 3): a vector at right angles to the axis, turned about it by each angle."""
        return np.cos(self.angles)[:, None] * arm + np.sin(self.angles)[:, None] * (cross_matrix(self.axis) @ arm)

    def _turns(self) -> Floats:
        return np.column_stack([np.sin(self.angles / 2)[:, None] * self.axis, np.cos(self.angles / 2)])

    def _starts(self) -> Floats:
        return _product(self._turns() * _CONJUGATE, self.quaternions)

    def _measure(self) -> None:
        self.spokes = self._swung(self.outward)
        self.offsets = self.points - self.center - self.radius * self.spokes
        self.twists = _from(_product(self._turns(), _mean(self._starts()[self.upright])), self.quaternions)
        self.upright = _upright(self.twists)

    def _slopes(self) -> Floats:
        """(7, n, 6): how each pose moves with the axis' tilt (2), the centre (3), the radius and the start's turn."""
        slopes = np.zeros((7, len(self.points), 6))
        for index, tilt in enumerate(plane_basis(self.axis)):
            slopes[index, :, :3] = self.radius * self.spokes @ cross_matrix(tilt).T
            # The start orientation follows the tilt, by the mean of the tilt turned back through each angle.
            mean = self._swung(tilt)[self.upright].mean(axis=0)
            slopes[index, :, 3:] = tilt - self._swung(2 * (mean @ tilt) * tilt - mean)
        slopes[2:5, :, :3] = np.eye(3)[:, None]
        slopes[5, :, :3], slopes[6, :, 3:] = self.spokes, self.axis
        slopes[:, ~self.upright, 3:] = 0
        return slopes

    def _step(self, sizes: Indices) -> tuple[float, Floats]:
        """Move once. Return the move's squared length in standard deviations, and the variances for `Candidate`."""
        upright, slopes = self.upright, self._slopes()
        tangents = np.column_stack([self.radius * self.spokes @ cross_matrix(self.axis).T, slopes[6, :, 3:]])
        residuals = np.column_stack([self.offsets, self.twists * upright[:, None]])
        precision = np.zeros((6, 6))
        precision[:3, :3] = _precision(self.offsets, tangents[:, :3], self.hidden)
        precision[3:, 3:] = _precision(self.twists[upright], tangents[upright, 3:], self.hidden[upright])
        # The 1s keep an angle that nothing observes within a radian.
        self.hidden = 1 / (np.einsum("ij,ij->i", tangents @ precision, tangents) + 1)
        # A marker's orientation is often biased by far more than it jitters. It then has to count for less.
        precision[:3, :3] /= inflation(self.offsets, sizes)
        precision[3:, 3:] /= inflation(self.twists, sizes, upright)
        pulls = tangents @ precision
        slack = 1 / (np.einsum("ij,ij->i", pulls, tangents) + 1)
        coupling, own = np.einsum("knj,nj->kn", slopes, pulls), np.einsum("ij,ij->i", pulls, residuals)
        weighted = (slopes.reshape(-1, 6) @ precision).reshape(7, -1)
        normal = weighted @ slopes.reshape(7, -1).T - (coupling * slack) @ coupling.T
        covariance = np.linalg.inv(normal + np.diag(1e-12 * np.abs(normal.diagonal()) + 1e-2))
        move = covariance @ (weighted @ residuals.ravel() - coupling @ (slack * own))
        shifts = slack * (own - move @ coupling)
        lean = Rotation.from_rotvec(move[:2] @ plane_basis(self.axis)).as_matrix()
        self.axis, self.outward, self.angles = lean @ self.axis, lean @ self.outward, self.angles + shifts
        self.center, self.radius = self.center + move[2:5], self.radius + float(move[5])
        return move @ normal @ move + (shifts**2 / slack).mean(), np.abs(covariance.diagonal()[:6])
