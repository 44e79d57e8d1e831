"""The force on the tool, from joint efforts, for an arm whose driver gives no wrench.

Efforts are mostly gravity and inertia, and no profile has the links' masses. The torques are linear in those, so they
are learned while the arm moves freely. What is left over later is the load. Drivers disagree on the sign of an effort,
so only the load's size is given.
"""

import numpy as np

from perception_core.arm.chain import Chain
from perception_core.arm.trajectory import Joints
from perception_core.geometry import Floats

_GRAVITY = np.array([0, 0, -9.81])
# Prior spreads: a link's mass and first moments, then a joint's offset, friction and inertia.
_LINK, _JOINT = (3.0, 0.3, 0.3, 0.3), (1.0, 0.5, 0.3)
_NOISE, _UNMODELLED_INERTIA = 0.2, 0.3
_BENEFIT_OF_DOUBT = 25.0
"""Errors are alike from one sample to the next, so the fit is far less sure than its count of samples says."""
_SLIDING_SPEED = 0.01
_USUAL_WRENCH = np.repeat([20.0, 1.0], 3)
_SMOOTHING_SECONDS, _LONGEST_GAP = 0.06, 0.3


class EffortModel:
    """Give it every measurement, through `learn` while nothing touches the arm and through `force` after that."""

    def __init__(self, chain: Chain, flange_T_tool: Floats) -> None:
        self._chain, self._tool, count = chain, flange_T_tool[:3, 3], len(chain.names)
        self._information = np.diag(np.append(np.tile(_LINK, count), np.repeat(_JOINT, count)) ** -2.0)
        self._evidence = np.zeros(len(self._information))
        self._fitted: Floats = np.zeros(len(self._evidence))
        self._last: Joints | None = None
        self._smoothed = np.zeros((count, len(self._evidence) + 1))
        """The regressor, and last the efforts. Smoothing both alike keeps them in step."""

    def learn(self, joints: Joints) -> float | None:
        """Returns the newtons that what was learned before cannot explain. None without efforts."""
        if not self._take(joints):
            return None
        rows, efforts = self._smoothed[:, :-1], self._smoothed[:, -1]
        noise = (_NOISE + _UNMODELLED_INERTIA * np.linalg.norm(rows[:, -len(rows) :])) ** 2
        doubt = rows @ np.linalg.solve(self._information, rows.T)
        surprise = self._load(joints, _BENEFIT_OF_DOUBT * doubt + noise * np.eye(len(rows)))
        self._information += rows.T @ rows / noise
        self._evidence += rows.T @ efforts / noise
        self._fitted = np.linalg.solve(self._information, self._evidence)
        return surprise

    def force(self, joints: Joints) -> float | None:
        """Newtons at the tool's point. None without efforts."""
        if not (self._take(joints) and self._evidence.any()):
            return None
        return self._load(joints, _NOISE**2 * np.eye(len(joints.positions)))

    def _load(self, joints: Joints, covariance: Floats) -> float:
        """The likeliest force, given the covariance of the efforts' errors."""
        jacobian = self._chain.jacobian(joints.positions).copy()
        jacobian[:3] += np.cross(jacobian[3:].T, self._chain.tip(joints.positions)[:3, :3] @ self._tool).T
        levers, left_over = jacobian.T * _USUAL_WRENCH, self._smoothed @ np.append(-self._fitted, 1)
        wrench = levers.T @ np.linalg.solve(levers @ levers.T + covariance, left_over) * _USUAL_WRENCH
        return float(np.linalg.norm(wrench[:3]))

    def _take(self, joints: Joints) -> bool:
        if joints.efforts is None:
            return False
        last, self._last = self._last, joints
        if (seconds := joints.time - last.time if last else np.inf) > 0:
            known = last is not None and seconds < _LONGEST_GAP
            accelerations = (joints.velocities - last.velocities) / seconds if last and known else 0 * joints.velocities
            present = np.column_stack([self._regressor(joints, accelerations), joints.efforts])
            self._smoothed += (present - self._smoothed) * -np.expm1(-seconds / _SMOOTHING_SECONDS)
        return True

    def _regressor(self, joints: Joints, accelerations: Floats) -> Floats:
        frames, sliding = self._chain.frames(joints.positions)[:-1], self._chain.sliding[:, None, None]
        axes, origins, count = frames[:, None, :3, 2], frames[:, :3, 3], len(frames)
        carries = np.triu(np.ones((count, count)))[..., None]
        # For joint j and link i: how fast the link's origin moves, and how fast the link turns.
        moves = carries * np.where(sliding, axes, np.cross(axes, origins - origins[:, None]))
        turns = carries * np.where(sliding, 0, axes)
        pulls = np.einsum("jik,j->ik", moves, accelerations) - _GRAVITY
        masses = np.einsum("jik,ik->ji", moves, pulls)
        moments = np.einsum("ikm,jik->jim", frames[:, :3, :3], np.cross(pulls, turns))
        own = np.ones(count), np.tanh(joints.velocities / _SLIDING_SPEED), accelerations
        return np.hstack([np.dstack([masses, moments]).reshape(count, -1), *map(np.diag, own)])
