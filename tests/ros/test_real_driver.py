"""The pour node set up for a real arm, against a mock of its driver on wall time."""

import math

import numpy as np
import pytest
import yaml
from control_msgs.action import FollowJointTrajectory
from perception_interfaces.action import Pour
from perception_interfaces.msg import LiquidLevel
from rclpy.action import ActionServer, GoalResponse
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from perception.graphs.nodes import NodeSpec
from perception_core.catalogue import find_profile
from perception_core.liquid.pouring.setup import PourSetup
from perception_sim.pouring import placed_arm


class MockDriver:
    """Its arm never moves, yet it reports success at once, as a controller without tolerances would."""

    def __init__(self, node, namespace):
        self.node, self.goals, self.accept, self.error_code = node, [], True, 0
        arm = placed_arm(PourSetup.load("panda", "sim", "sim"), np.random.default_rng(0))
        order = [1, 2, 0, 3, 4, 6, 5]
        self.state = JointState(
            name=["panda_finger_joint1", *(arm.chain.names[joint] for joint in order)],
            position=[0.015, *arm.true_positions[order].tolist()],
            velocity=[0.0] * 8,
            effort=[math.nan] * 8,
        )
        self.states = node.create_publisher(JointState, f"{namespace}/joints", 10)
        self.levels = node.create_publisher(LiquidLevel, f"{namespace}/liquid/level", 10)
        self.timer = node.create_timer(0.01, self.publish)
        self.server = ActionServer(
            node,
            FollowJointTrajectory,
            f"{namespace}/controller",
            self.execute,
            goal_callback=lambda _: GoalResponse.ACCEPT if self.accept else GoalResponse.REJECT,
        )

    def publish(self):
        self.state.header.stamp = self.node.get_clock().now().to_msg()
        self.states.publish(self.state)
        self.states.publish(JointState(header=self.state.header, name=["gripper"], position=[0.0]))
        box = [10.0, 10.0, 50.0, 90.0]
        self.levels.publish(LiquidLevel(header=self.state.header, fill=0.0, confidence=0.9, cup_box=box))

    def execute(self, handle):
        self.goals.append(handle.request.trajectory)
        handle.abort() if self.error_code else handle.succeed()
        return FollowJointTrajectory.Result(error_code=self.error_code, error_string="path tolerance")


@pytest.fixture
def real(tmp_path, namespace):
    """Parameters for a real Panda with names of its own."""
    shipped = find_profile("robot", "panda")
    profile = yaml.safe_load(shipped.read_text())
    profile |= {key: str(shipped.parent / profile[key]) for key in ("urdf", "spheres")}
    profile |= {"joint_states_topic": f"{namespace}/joints", "trajectory_action": f"{namespace}/controller"}
    profile["gripper"]["joint_states_topic"] = profile["joint_states_topic"]
    (tmp_path / "robot.yaml").write_text(yaml.safe_dump(profile))
    for kind in ("cell", "source"):
        (tmp_path / f"{kind}.yaml").write_text(find_profile(kind, "sim").read_text())
    return {kind: str(tmp_path / f"{kind}.yaml") for kind in ("robot", "cell", "source")}


@pytest.fixture
def pour(probe, namespace):
    def send():
        goal = probe.send_goal(Pour, f"{namespace}/pour", Pour.Goal(target_fill=0.5))
        return probe.result(goal.ended, "the result").result

    return send


def test_each_driver_fault_ends_the_goal_with_its_name(start, probe, namespace, real, reported, call, pour):
    def reset():
        assert pour().code == "ARM_STOPPED"
        assert call(Trigger, f"{namespace}/pour/reset").success

    start([NodeSpec("pour", real, namespace)])
    assert pour().code == "JOINTS_STALE"

    driver = MockDriver(probe.node, namespace)
    reported("pour", "ready to pour")
    result = pour()
    assert result.code in ("UNSAFE_MOTION", "ARM_FAULT")
    assert "panda_joint" in result.message
    sent = driver.goals[0]
    assert sent.joint_names == [f"panda_joint{number}" for number in range(1, 8)]
    assert (sent.header.stamp.sec, sent.header.stamp.nanosec) == (0, 0)
    assert all(not any(trajectory.points[-1].velocities) for trajectory in driver.goals)

    assert call(Trigger, f"{namespace}/pour/reset").success
    driver.error_code = FollowJointTrajectory.Result.PATH_TOLERANCE_VIOLATED
    result = pour()
    assert (result.code, "path tolerance" in result.message) == ("ARM_FAULT", True)

    reset()
    driver.accept = False
    result = pour()
    assert (result.code, "rejected" in result.message) == ("ARM_FAULT", True)

    reset()
    driver.goals.clear()
    driver.accept, driver.state.position[3] = True, math.nan
    probe.wait_for(lambda: pour().message.endswith("not a number"), "NaN to be named")
    assert not driver.goals


@pytest.mark.parametrize(
    ("change", "words"),
    [({"use_sim_time": True}, "simulated time"), ({"cell": "sim"}, "own cell"), ({"source": "gone.yaml"}, "gone.yaml")],
)
def test_a_node_started_without_a_launch_file_refuses_an_unsafe_setup(start, namespace, real, pour, change, words):
    start([NodeSpec("pour", real | change, namespace)])
    result = pour()
    assert result.code == "NOT_READY"
    assert words in result.message


def test_a_goal_that_two_servers_would_get_is_refused(start, probe, namespace, real, reported, pour):
    driver = MockDriver(probe.node, namespace)
    start([NodeSpec("pour", real, namespace)])
    start([NodeSpec("pour", {}, namespace)])
    probe.wait_for(lambda: probe.node.count_publishers(f"{namespace}/pour/_action/status") == 2, "both servers")
    reported("pour", "ready to pour")
    assert "two nodes serve" in pour().message
    assert not driver.goals
