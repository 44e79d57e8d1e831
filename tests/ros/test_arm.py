"""/arm/move and /arm/grip against each vendor's simulated driver."""

import math
import os

import numpy as np
import pytest
import yaml
from action_msgs.msg import GoalStatus
from perception_interfaces.action import Grip, MoveArm, Pour
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import JointState, PointCloud2, PointField
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from perception.graphs.nodes import NodeSpec, graph_nodes
from perception.ros.convert import byte_array, to_seconds
from perception_core.arm.cell import load_cell
from perception_core.arm.profile import load_arm
from perception_core.catalogue import find_profile
from perception_core.geometry import pose_distance
from perception_core.pointcloud import decode_points


class Rig:
    def __init__(self, probe, namespace, call, robot):
        self.probe, self.namespace, self.call, self.arm = probe, namespace, call, load_arm(robot)
        self.home = np.array(self.arm.profile.home)
        self.states = probe.collect(JointState, f"{namespace}/sim{self.arm.profile.joint_states_topic}")

    def positions(self):
        by_name = dict(zip(self.states[-1].name, self.states[-1].position, strict=True))
        return np.array([by_name[name] for name in self.arm.chain.names])

    def send(self, **goal):
        return self.probe.send_goal(MoveArm, f"{self.namespace}/arm/move", MoveArm.Goal(**goal))

    def finish(self, goal):
        return self.probe.result(goal.ended, "the result", 120).result

    def move(self, **goal):
        return self.finish(self.send(**goal))

    def grip(self, **goal):
        return self.finish(self.probe.send_goal(Grip, f"{self.namespace}/arm/grip", Grip.Goal(**goal)))

    def under_way(self):
        goal = self.send(joints=(self.home - 2 * np.eye(7)[0]).tolist())
        self.probe.wait_for(lambda: goal.ended.done() or (self.states and self.positions()[0] < -0.1), "motion")
        assert not goal.ended.done(), goal.ended.result().result.message
        return goal

    def assert_still(self):
        for _ in range(2):
            before, until = self.positions(), to_seconds(self.states[-1].header.stamp) + 0.4
            self.probe.wait_for(lambda until=until: to_seconds(self.states[-1].header.stamp) > until, "a moment")
        np.testing.assert_allclose(self.arm.chain.difference(self.positions(), before), 0, atol=1e-3)

    def button(self, name, pressed):
        assert self.call(SetBool, f"{self.namespace}/sim/{name}", data=pressed).success

    def reset(self, node="arm"):
        return self.call(Trigger, f"{self.namespace}/{node}/reset")


@pytest.fixture
def rig(start, probe, namespace, call):
    def make(robot="fr3", **arguments):
        made = Rig(probe, namespace, call, robot)
        made.graph = start(graph_nodes("arm", {"namespace": namespace, "sim_robot": robot, **arguments}))
        probe.wait_for(lambda: made.states, "the simulator")
        return made

    return make


@pytest.mark.parametrize("robot", ["fr3", "panda", "gen3"])
def test_moves_grips_and_latches_a_stop(rig, reported, tmp_path, monkeypatch, robot):
    if robot != "fr3":
        (tmp_path / "franka_msgs.py").write_text("raise ImportError('absent')")
        monkeypatch.setattr("perception.environment.ros.with_workspace", lambda environment, _: environment)
        monkeypatch.setenv("PYTHONPATH", f"{tmp_path}:{os.environ['PYTHONPATH']}")
    rig = rig(robot, object_width="0.03")
    result = rig.move(target="front")
    assert result.code == "SUCCESS", result.message
    cell = load_cell("sim")
    assert (pose_distance(rig.arm.chain.tip(rig.positions()) @ cell.tool.matrix(), cell.target("front")) < 2e-3).all()

    assert rig.grip(width=0.01, force=20.0).code == "GRIP_FAILED"
    assert rig.grip(width=0.04).code == "SUCCESS"
    assert rig.grip(force=20.0).code == ("INVALID_GOAL" if robot == "panda" else "SUCCESS")
    assert rig.grip(width=0.04).code == "SUCCESS"
    assert rig.grip(width=0.03, force=20.0, object_radius=0.25).code == "SUCCESS"
    assert "the held object" in rig.move(target="home").message
    assert rig.grip(width=0.04).code == "SUCCESS"

    goal = rig.under_way()
    rig.button("emergency_stop", True)
    # Only Kinova's driver tells of the stop. The FR3's falls silent, and the Panda falls behind its path.
    expected = {"fr3": ("JOINTS_STALE", "ARM_FAULT"), "panda": ("ARM_FAULT",), "gen3": ("ARM_STOPPED",)}
    assert rig.finish(goal).code in expected[robot]
    if robot != "panda":
        rig.probe.wait_for(lambda: "stop button" in rig.reset().message, "the reset to be refused")
    rig.button("emergency_stop", False)
    stopped = rig.positions()
    assert rig.move(target="home").code == "ARM_STOPPED"
    reported("arm", "/arm/reset")
    assert rig.reset().success
    rig.assert_still()
    np.testing.assert_allclose(rig.positions()[0], stopped[0], atol=0.02)
    assert rig.move(target="home").code == "SUCCESS"


def test_bad_goals_a_plan_and_a_cancel(rig):
    rig = rig()
    for goal, words in (
        ({}, "exactly one"),
        ({"target": "moon"}, "cup, front, side"),
        ({"joints": [0.0]}, "one position for each"),
        ({"joints": [math.nan] * 7}, "finite"),
        ({"joints": [*rig.home[:6], 3.1]}, "outside its range"),
        ({"joints": [*rig.home[:6], 3.0158]}, "too near its end"),
        ({"target": "home", "max_force": -1.0}, "max_force"),
    ):
        result = rig.move(**goal)
        assert (result.code, words in result.message) == ("INVALID_GOAL", True), result.message
    assert len(rig.move(target="side", plan_only=True).plan.points) > 10
    np.testing.assert_allclose(rig.positions(), rig.home, atol=1e-3)

    goal = rig.under_way()
    assert rig.grip(width=0.02).code == "BUSY"
    assert not rig.reset().success
    goal.handle.cancel_goal_async()
    assert rig.finish(goal).code == "CANCELLED"
    assert goal.ended.result().status == GoalStatus.STATUS_CANCELED
    rig.assert_still()
    assert rig.positions()[0] > -1.5
    assert rig.move(target="home", max_force=5.0).code == "SUCCESS"


def test_two_nodes_share_one_arm_and_one_latch(rig, start, probe, namespace, reported):
    def pour():
        return rig.finish(probe.send_goal(Pour, f"{namespace}/pour", Pour.Goal(target_fill=0.5)))

    rig = rig()
    reported("arm", "ready to move")
    rig.button("guiding", True)
    reported("arm", "guided by hand")
    rig.button("guiding", False)
    start([NodeSpec("pour", {}, namespace)])
    assert pour().code == "ARM_STOPPED"
    assert rig.reset("pour").success
    reported("arm", "ready to move")

    rig.button("emergency_stop", True)
    reported("pour", "fell silent")
    rig.button("emergency_stop", False)
    assert rig.reset("pour").success
    reported("arm", "ready to move")

    goal = rig.under_way()
    result = pour()
    assert (result.code, f"{namespace}/arm is using" in result.message) == ("BUSY", True)
    assert rig.finish(goal).code == "SUCCESS"
    assert pour().code == "BAD_START_POSE"


def test_a_vanished_driver_ends_the_goal(rig):
    rig = rig()
    goal = rig.under_way()
    rig.graph.processes["simulator"].kill()
    assert rig.finish(goal).code == "JOINTS_STALE"


def test_a_live_cloud_loses_the_arm_and_keeps_an_obstacle(rig, probe, namespace, reported):
    rig = rig(cloud_topic="cloud")
    obstacle = load_cell("sim").target("front")[:3, 3]
    points = np.vstack([rig.arm.chain.frames(rig.home)[:, :3, 3], obstacle]).astype("<f4")
    fields = [PointField(name=axis, offset=4 * i, datatype=PointField.FLOAT32, count=1) for i, axis in enumerate("xyz")]
    cloud = PointCloud2(fields=fields, height=1, width=len(points), point_step=12, row_step=points.nbytes)
    cloud.data, cloud.header.frame_id = byte_array(points.view(np.uint8)), "camera_optical"
    publisher = probe.node.create_publisher(PointCloud2, f"{namespace}/cloud", 1)
    filtered = probe.collect(PointCloud2, f"{namespace}/arm/obstacles")

    def publish():
        cloud.header.stamp = probe.node.get_clock().now().to_msg()
        publisher.publish(cloud)

    probe.node.create_timer(0.1, publish)
    reported("arm", "a target named 'camera_optical'")
    cloud.header.frame_id, cloud.data = "fr3_link0", byte_array((points * np.nan).view(np.uint8))
    reported("arm", "holds no depth")
    cloud.data = byte_array(points.view(np.uint8))
    probe.wait_for(lambda: filtered, "the filtered cloud")
    np.testing.assert_allclose(decode_points(filtered[-1]), [obstacle], atol=1e-6)
    assert rig.move(target="front", plan_only=True).code == "UNREACHABLE"
    assert rig.move(target="side", plan_only=True).code == "SUCCESS"


def test_the_description_can_come_from_the_driver(start, probe, namespace, call, tmp_path):
    shipped = find_profile("robot", "gen3")
    profile = yaml.safe_load(shipped.read_text())
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    publisher = probe.node.create_publisher(String, f"{namespace}/robot_description", latched)
    publisher.publish(String(data=(shipped.parent / profile.pop("urdf")).read_text()))
    profile |= {"spheres": str(shipped.parent / profile["spheres"]), "description_topic": "robot_description"}
    (tmp_path / "robot.yaml").write_text(yaml.safe_dump(profile))
    simulator = NodeSpec("simulator", {"scene": "arm", "sim_robot": "gen3"}, namespace)
    start([simulator, NodeSpec("arm", {"sim_robot": str(tmp_path / "robot.yaml"), "driver_timeout": 60}, namespace)])
    plan = Rig(probe, namespace, call, "gen3").move(target="front", plan_only=True).plan
    assert plan.joint_names == [f"joint_{number}" for number in range(1, 8)]
