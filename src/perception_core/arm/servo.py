"""Turn a twist into joint motion."""

import numpy as np
import ruckig
from numpy.typing import ArrayLike

from perception_core.arm.ik.solver import stop_margins
from perception_core.arm.profile import Arm
from perception_core.arm.timing import LEAD, LIMIT_SHARE, POINT_PERIOD, TIME_TO_FULL_ACCELERATION, calculate
from perception_core.arm.trajectory import Joints, Trajectory
from perception_core.errors import InputError
from perception_core.geometry import Floats

# Below this singular value a direction is damped. Radians count as this many metres in that comparison.
_SINGULAR = 0.04
_METRES_PER_RADIAN = 0.3
# A joint may close this share of its distance to a stop each second, which leaves it room to brake.
_APPROACH_RATE = 1.0


def joint_velocities(
    arm: Arm, positions: Floats, twist: ArrayLike, tool_point: ArrayLike = (0, 0, 0), base_T_frame: Floats | None = None
) -> Floats:
    """`twist` is the velocity of `tool_point` (in the flange's frame), then the angular velocity, in m/s and rad/s.

    Both are along the axes of `base_T_frame`, or the base's. A twist that is too fast keeps its direction and loses
    speed. Near a singularity only the direction that is being lost slows down. A joint near a stop does less, and
    the others take over as far as they can.
    """
    chain, twist = arm.chain, np.asarray(twist, float)
    if twist.shape != (6,) or not np.isfinite(twist).all():
        raise InputError("a twist is six finite numbers: linear, then angular")
    if base_T_frame is not None:
        twist = (twist.reshape(2, 3) @ base_T_frame[:3, :3].T).ravel()
    jacobian = chain.jacobian(positions).copy()
    jacobian[:3] += np.cross(jacobian[3:].T, chain.tip(positions)[:3, :3] @ np.asarray(tool_point, float)).T
    units = np.repeat([1, _METRES_PER_RADIAN], 3)
    jacobian, twist = jacobian * units[:, None], twist * units
    velocities, top = _damped_solution(jacobian, twist), LIMIT_SHARE * arm.limits[0]
    allowed = _allowed_speeds(arm, positions, velocities)
    for _ in chain.names:
        freedom = allowed / top
        velocities = freedom * _damped_solution(jacobian * freedom, twist)
        # Sharing the work anew can turn a joint towards its other stop.
        if ((tighter := _allowed_speeds(arm, positions, velocities)) >= allowed).all():
            break
        allowed = np.minimum(allowed, tighter)
    return np.asarray(velocities / max(1.0, (np.abs(velocities) / (tighter + 1e-12)).max()))


def _damped_solution(jacobian: Floats, twist: Floats) -> Floats:
    left, values, right = np.linalg.svd(jacobian, full_matrices=False)
    return np.asarray(right.T @ (values / np.maximum(values, _SINGULAR) ** 2 * (left.T @ twist)))


def _allowed_speeds(arm: Arm, positions: Floats, velocities: Floats) -> Floats:
    room = np.where(velocities > 0, arm.chain.upper - positions, positions - arm.chain.lower) - stop_margins(arm.chain)
    return np.asarray(np.clip(_APPROACH_RATE * room, 0, LIMIT_SHARE * arm.limits[0]))


class Servo:
    """A stream of commands for a skill to yield. Each holds its twist for `seconds` and then brakes to rest."""

    def __init__(self, arm: Arm, tool_point: ArrayLike = (0, 0, 0), seconds: float = 0.2) -> None:
        if not 0 < seconds <= 0.4:
            raise InputError("a servo command lasts at most 0.4 s, or a joint could run past its stop")
        self._arm, self._tool_point, self._seconds = arm, tool_point, seconds
        self._last: tuple[float, Trajectory] | None = None

    def command(self, now: float, joints: Joints, twist: ArrayLike, base_T_frame: Floats | None = None) -> Trajectory:
        """Call it more often than every `seconds`, and yield every trajectory that it returns."""
        present, ahead = self._expected(now, joints), self._expected(now + LEAD, joints)
        velocities = joint_velocities(self._arm, ahead[0], twist, self._tool_point, base_T_frame)
        moving = self._reach(ahead, velocities)
        braking = self._reach(np.array(moving.at_time(self._seconds)), 0 * velocities)
        times = np.arange(0, self._seconds + braking.duration + 1.5 * POINT_PERIOD, POINT_PERIOD)
        states = [moving.at_time(t) if t < self._seconds else braking.at_time(t - self._seconds) for t in times]
        trajectory = Trajectory(np.append(0, LEAD + times), *np.array([present, *states]).swapaxes(0, 1))
        self._last = (now, trajectory)
        return trajectory

    def _expected(self, time: float, joints: Joints) -> Floats:
        """From the last command while it runs, so that commands join smoothly; else from the resting arm."""
        if self._last is None or joints.time > self._last[0] + self._last[1].duration:
            return np.array([joints.positions, 0 * joints.positions, 0 * joints.positions])
        sent, trajectory = self._last
        spline = trajectory.spline()
        return np.array([spline(min(time - sent, trajectory.duration), order) for order in range(3)])

    def _reach(self, state: Floats, velocities: Floats) -> ruckig.Trajectory:
        problem = ruckig.InputParameter(len(velocities))
        problem.control_interface = ruckig.ControlInterface.Velocity
        problem.current_position, problem.current_velocity, problem.current_acceleration = state.tolist()
        problem.target_velocity = velocities.tolist()
        # Less than a planned motion uses: the first piece of each command only approximates the one before.
        acceleration, jerk = 0.6 * self._arm.limits[1:]
        problem.max_acceleration = acceleration.tolist()
        problem.max_jerk = np.minimum(jerk, acceleration / TIME_TO_FULL_ACCELERATION).tolist()
        return calculate(problem)
