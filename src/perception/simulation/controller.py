"""A simulated arm's FollowJointTrajectory server."""

from typing import Any

import numpy as np
from control_msgs.action import FollowJointTrajectory
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from perception.ros.convert import to_seconds
from perception.ros.node import ManagedNode
from perception.simulation.server import DriverAction
from perception_core.errors import InputError
from perception_core.geometry import Floats
from perception_sim.arm import SimulatedArm

_Result = FollowJointTrajectory.Result
_FEEDBACK_PERIOD = 0.05


class SimulatedController:
    def __init__(self, node: ManagedNode[Any], arm: SimulatedArm) -> None:
        self._arm, self.active, self._reported = arm, True, 0.0
        replaced = _Result(error_code=_Result.INVALID_GOAL, error_string="a newer goal replaced this one")
        self._action = DriverAction(
            node, FollowJointTrajectory, arm.arm.profile.trajectory_action, self._begin, replaced
        )
        self.close = self._action.close

    def update(self, state: JointState) -> None:
        if (handle := self._action.handle) is None:
            return
        if handle.is_cancel_requested:
            self._arm.hold()
        if not self._arm.running():
            # No tolerance is checked, so a stopped arm succeeds too. A cancelled goal has this error code as well.
            self._action.end(_Result(error_code=_Result.SUCCESSFUL), succeeded=True)
        elif abs(self._arm.time - self._reported) > _FEEDBACK_PERIOD:
            self._reported = self._arm.time
            feedback = FollowJointTrajectory.Feedback(header=state.header, joint_names=state.name)
            feedback.actual.positions, feedback.actual.velocities = state.position, state.velocity
            feedback.desired.positions = self._arm.desired.tolist()
            handle.publish_feedback(feedback)

    def switch(self, active: bool) -> None:
        self.active = active
        self.halt()

    def halt(self) -> None:
        self._arm.hold()
        self._action.end(_Result(error_code=_Result.INVALID_GOAL, error_string="the controller stopped"), False)

    def _begin(self, goal: FollowJointTrajectory.Goal) -> None:
        if not self.active:
            raise InputError("the controller is not active")
        self._arm.follow(*self._columns(goal.trajectory))

    def _columns(self, trajectory: JointTrajectory) -> tuple[Floats, list[Floats]]:
        """Times from now, and whichever of positions, velocities and accelerations are given, in the chain's order."""
        names = self._arm.chain.names
        if sorted(trajectory.joint_names) != sorted(names):
            raise InputError(f"the joints must be {', '.join(names)}")
        order = [trajectory.joint_names.index(name) for name in names]
        columns = []
        for field in ("positions", "velocities", "accelerations"):
            rows = [getattr(point, field) for point in trajectory.points]
            if not any(rows):
                break
            if any(len(row) != len(names) for row in rows):
                raise InputError(f"every point needs {len(names)} {field}")
            columns.append(np.array(rows)[:, order])
        if any(point.effort for point in trajectory.points):
            raise InputError("efforts cannot be commanded")
        times = np.array([to_seconds(point.time_from_start) for point in trajectory.points])
        if start := to_seconds(trajectory.header.stamp):
            times += start - self._arm.time
        return times, columns
