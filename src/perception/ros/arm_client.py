"""An arm behind a ROS driver: joint states in, FollowJointTrajectory goals out."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from action_msgs.msg import GoalStatus
from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionClient
from rclpy.qos import qos_profile_sensor_data
from rclpy.task import Future
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from perception.ros.convert import duration_message, to_seconds
from perception.ros.node import ManagedNode
from perception_core.arm.profile import Arm
from perception_core.arm.trajectory import Joints, Trajectory
from perception_core.outcome import Code, SkillError

_SILENCE_SECONDS = 1.0
_ANSWER_SECONDS = 1.0


def driver_name(name: str, simulated: bool) -> str:
    """The simulator's drivers sit under `sim` in the node's namespace, where no real driver listens."""
    return f"sim/{name.lstrip('/')}" if simulated else name


def trajectory_message(trajectory: Trajectory, names: Sequence[str]) -> JointTrajectory:
    """Stamped zero, which means "start now" whatever the controller's clock says."""
    columns = (trajectory.times, trajectory.positions, trajectory.velocities, trajectory.accelerations)
    points = [
        JointTrajectoryPoint(positions=q, velocities=dq, accelerations=ddq, time_from_start=duration_message(seconds))
        for seconds, q, dq, ddq in zip(*(column[1:].tolist() for column in columns), strict=True)
    ]
    return JointTrajectory(joint_names=list(names), points=points)


@dataclass
class _Motion:
    unanswered_since: float | None
    finished: bool = False
    failure: str = ""


class ArmClient:
    """The ROS runner's Driver. Its own deadlines are on the steady clock, so they hold when /clock stops."""

    def __init__(self, node: ManagedNode[Any], arm: Arm, simulated: bool) -> None:
        self._node, self._names = node, arm.chain.names
        self._topic = node.resolve_topic_name(driver_name(arm.profile.joint_states_topic, simulated))
        self._action = node.resolve_topic_name(driver_name(arm.profile.trajectory_action, simulated))
        self._subscription = node.create_subscription(JointState, self._topic, self._receive, qos_profile_sensor_data)
        self._client = ActionClient(node, FollowJointTrajectory, self._action)
        self._state: JointState | None = None
        self._arrived = 0.0
        self._other_names: Sequence[str] = ()
        self._motion = _Motion(None, finished=True)

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)
        self._client.destroy()

    def require_ready(self) -> None:
        self.joints()
        if not self._client.server_is_ready():
            raise SkillError(Code.NOT_READY, f"nothing serves {self._action}; start the trajectory controller")

    def joints(self) -> Joints:
        state = self._state
        if state is None and self._other_names:
            missing = next(name for name in self._names if name not in self._other_names)
            raise SkillError(Code.NOT_READY, f"{self._topic} lacks {missing}; it has {', '.join(self._other_names)}")
        if state is None or time.monotonic() - self._arrived > _SILENCE_SECONDS:
            raise SkillError(Code.JOINTS_STALE, f"no new joint states on {self._topic}; is the driver running?")
        if not len(state.name) == len(state.position) == len(state.velocity):
            raise SkillError(Code.ARM_FAULT, f"{self._topic} must give a position and a velocity for each joint")
        order = [state.name.index(name) for name in self._names]
        return Joints(to_seconds(state.header.stamp), np.take(state.position, order), np.take(state.velocity, order))

    def running(self) -> bool:
        motion = self._motion
        if motion.unanswered_since is not None and time.monotonic() - motion.unanswered_since > _ANSWER_SECONDS:
            motion.failure = "does not answer"
        if motion.failure:
            self._motion = _Motion(None, finished=True)
            raise SkillError(Code.ARM_FAULT, f"{self._action} {motion.failure}")
        return not motion.finished

    def send(self, trajectory: Trajectory) -> None:
        # A goal that replaces an unanswered one inherits its deadline, or frequent goals would hide a dead server.
        earlier = self._motion.unanswered_since
        self._motion = _Motion(earlier or time.monotonic())
        goal = FollowJointTrajectory.Goal(trajectory=trajectory_message(trajectory, self._names))
        self._client.send_goal_async(goal).add_done_callback(partial(self._answered, self._motion))

    def forget_motion(self) -> None:
        """Before a new skill, which must not inherit the last one's fault."""
        self._motion = _Motion(None, finished=True)

    def _answered(self, motion: _Motion, answer: Future) -> None:
        motion.unanswered_since = self._motion.unanswered_since = None
        if answer.result().accepted:
            answer.result().get_result_async().add_done_callback(partial(_ended, motion))
        else:
            self._motion.failure = "rejected a trajectory; is the controller active? Its log has the reason"

    def _receive(self, state: JointState) -> None:
        if not set(self._names).issubset(state.name):
            self._other_names = state.name  # A gripper may share the topic.
        elif self._state is None or state.header.stamp != self._state.header.stamp:
            self._state, self._arrived = state, time.monotonic()


def _ended(motion: _Motion, ending: Future) -> None:
    """A goal that we replaced ends badly too, but by then nothing looks at its motion."""
    status, result = ending.result().status, ending.result().result
    motion.finished = True
    # A cancelled goal has error code 0.
    if status != GoalStatus.STATUS_SUCCEEDED or result.error_code != FollowJointTrajectory.Result.SUCCESSFUL:
        reason = result.error_string or "it was cancelled or replaced from elsewhere"
        motion.failure = f"ended the motion early (error code {result.error_code}): {reason}"
