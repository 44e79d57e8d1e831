"""The simulator's trajectory server does what joint_trajectory_controller does."""

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from control_msgs.action import FollowJointTrajectory
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from perception.graphs.nodes import NodeSpec
from perception.ros.convert import duration_message, time_message
from perception_core.errors import PerceptionError


def test_goals_are_followed_replaced_cancelled_and_rejected(start, probe, namespace):
    states = probe.collect(JointState, f"{namespace}/sim/joint_states")
    start([NodeSpec("simulator", {"scene": "arm", "sim_robot": "gen3"}, namespace)])
    probe.wait_for(lambda: states, "joint states")
    assert states[0].name[-2:] == ["robotiq_85_left_knuckle_joint", "joint_1"]
    names = [f"joint_{number}" for number in range(1, 8)]

    def measured():
        return np.array([states[-1].position[states[-1].name.index(name)] for name in names])

    rest = measured()

    def send(positions, seconds, names=names, stamp=0, **point):
        points = [
            JointTrajectoryPoint(positions=positions.tolist(), time_from_start=duration_message(seconds), **point)
        ]
        goal = FollowJointTrajectory.Goal(trajectory=JointTrajectory(joint_names=names, points=points))
        goal.trajectory.header.stamp = time_message(stamp)
        return probe.send_goal(
            FollowJointTrajectory, f"{namespace}/sim/joint_trajectory_controller/follow_joint_trajectory", goal
        )

    def ending(goal):
        ended = probe.result(goal.ended, "the result")
        return ended.status, ended.result.error_code

    target = np.append(rest[:6], 3.2)
    replaced, second = send(rest + 0.1, 30), send(target[::-1], 1.5, names[::-1])
    assert ending(replaced) == (GoalStatus.STATUS_ABORTED, -1)
    assert ending(second) == (GoalStatus.STATUS_SUCCEEDED, 0)
    wrapped = np.append(rest[:6], 3.2 - 2 * np.pi)
    probe.wait_for(lambda: np.allclose(np.delete(measured() - wrapped, 2), 0, atol=1e-3), "the arm to arrive")

    cancelled = send(rest, 30)
    probe.wait_for(lambda: cancelled.feedback, "feedback")
    cancelled.handle.cancel_goal_async()
    assert ending(cancelled) == (GoalStatus.STATUS_CANCELED, 0)

    for bad in (
        lambda: send(rest[:6], 1, names[:6]),
        lambda: send(rest[:6], 1),
        lambda: send(rest, 1, velocities=[4e-7] * 7),
        lambda: send(rest, 1, stamp=10**9),
    ):
        with pytest.raises(PerceptionError, match="rejected"):
            bad()
