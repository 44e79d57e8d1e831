"""A simulated arm's FollowJointTrajectory server and joint states, under the profile's names."""

from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.task import Future
from sensor_msgs.msg import JointState
from std_msgs.msg import Header
from trajectory_msgs.msg import JointTrajectory

from perception.ros.arm_client import driver_name
from perception.ros.convert import to_seconds
from perception.ros.node import ManagedNode
from perception_core.arm.profile import ArmProfile
from perception_core.errors import InputError
from perception_core.geometry import Floats
from perception_sim.arm import SimulatedArm

_Result = FollowJointTrajectory.Result
_FEEDBACK_PERIOD = 0.05


class SimulatedController:
    def __init__(self, node: ManagedNode[Any], profile: ArmProfile, arm: SimulatedArm) -> None:
        self._node, self._arm = node, arm
        self._states = node.create_publisher(JointState, driver_name(profile.joint_states_topic, True), 10)
        self._server = ActionServer(
            node,
            FollowJointTrajectory,
            driver_name(profile.trajectory_action, True),
            self._execute,
            goal_callback=self._judge,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )
        self._goal: tuple[ServerGoalHandle, Future] | None = None
        self._reported = 0.0

    def close(self) -> None:
        self._server.destroy()
        self._node.destroy_publisher(self._states)

    def publish(self, stamp: Time) -> None:
        joints, names = self._arm.joints(), list(self._arm.chain.names)
        state = JointState(header=Header(stamp=stamp), name=names)
        state.position, state.velocity = joints.positions.tolist(), joints.velocities.tolist()
        self._states.publish(state)
        if self._goal is None:
            return
        handle = self._goal[0]
        if handle.is_cancel_requested:
            self.halt()
        elif not self._arm.running():
            self._end(_Result(error_code=_Result.SUCCESSFUL, error_string="Goal successfully reached!"))
        elif abs(self._arm.time - self._reported) > _FEEDBACK_PERIOD:
            self._reported = self._arm.time
            feedback = FollowJointTrajectory.Feedback(header=state.header, joint_names=names)
            feedback.actual.positions, feedback.actual.velocities = state.position, state.velocity
            feedback.desired.positions = self._arm.true_positions.tolist()
            handle.publish_feedback(feedback)

    def halt(self) -> None:
        """Hold where the arm is. The real controller gives a cancelled goal error code 0."""
        self._arm.hold()
        if self._goal is not None:
            self._end(_Result(error_code=_Result.SUCCESSFUL if self._goal[0].is_cancel_requested else -1))

    def _judge(self, goal: FollowJointTrajectory.Goal) -> GoalResponse:
        try:
            if not self._node.active:
                raise InputError("the controller is not active")
            self._arm.validate(*self._columns(goal.trajectory))
        except InputError as error:
            self._node.get_logger().error(f"goal rejected: {error}")
            return GoalResponse.REJECT
        return GoalResponse.ACCEPT

    async def _execute(self, handle: ServerGoalHandle) -> FollowJointTrajectory.Result:
        self._end(_Result(error_code=_Result.INVALID_GOAL, error_string="Current goal preempted by a new goal."))
        try:
            self._arm.follow(*self._columns(handle.request.trajectory))
        except InputError as error:  # Its end passed after it was accepted.
            result = _Result(error_code=_Result.OLD_HEADER_TIMESTAMP, error_string=str(error))
        else:
            self._goal = (handle, Future())
            result = await self._goal[1]
        if handle.is_cancel_requested:
            handle.canceled()
        elif result.error_code == _Result.SUCCESSFUL:
            handle.succeed()
        else:
            handle.abort()
        return result

    def _end(self, result: FollowJointTrajectory.Result) -> None:
        if self._goal is not None:
            self._node.resolve(self._goal[1], result)
            self._goal = None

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
