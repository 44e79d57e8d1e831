"""/pour on the whole simulated graph."""

import json
import math
import signal

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from perception_interfaces.action import Pour
from perception_interfaces.msg import LiquidLevel, ResultCode
from rcl_interfaces.msg import Log
from sensor_msgs.msg import Image, JointState
from visualization_msgs.msg import Marker, MarkerArray

from perception.graphs.nodes import graph_nodes
from perception.ros.convert import to_seconds
from perception_core.geometry import lean
from perception_core.liquid.pouring.setup import PourSetup
from perception_core.outcome import Code
from perception_sim.glass.stage import Stage


class Rig:
    def __init__(self, start, probe, namespace, log, **arguments):
        self.probe, self.namespace, self.log = probe, namespace, log
        self.joints = probe.collect(JointState, f"{namespace}/sim/franka/joint_states")
        self.log_lines = probe.collect(Log, "/rosout", lambda entry: entry.msg)
        self.graph = start(graph_nodes("pour", {"namespace": namespace, "truth_log": str(log), **arguments}))
        probe.wait_for(lambda: self.joints, "the simulator", 300)

    def send(self, target=0.0, **options):
        return self.probe.send_goal(Pour, f"{self.namespace}/pour", Pour.Goal(target_fill=target, **options))

    def finish(self, goal):
        return self.probe.result(goal.ended, "the result", 180)

    def pouring(self):
        goal = self.send(0.85)
        self.probe.wait_for(lambda: goal.ended.done() or self.truth()["fill"] > 0.15, "water in the cup", 120)
        assert not goal.ended.done(), goal.ended.result().result.message
        return goal

    def truth(self):
        return json.loads(self.log.read_text().split("\n")[-2]) if self.log.stat().st_size else {"fill": 0}

    def assert_comes_upright(self):
        setup = PourSetup.load("fr3", "sim", "sim")

        def upright():
            positions = dict(zip(self.joints[-1].name, self.joints[-1].position, strict=True))
            flange = setup.arm.chain.tip([positions[name] for name in setup.arm.chain.names])
            return lean(flange @ setup.source.lip.matrix()) < 1e-3

        self.probe.wait_for(upright, "the source to come upright")
        assert self.truth()["spilled"] == 0


@pytest.fixture
def rig(start, probe, namespace, tmp_path):
    return Rig(start, probe, namespace, tmp_path / "truth.jsonl")


def test_every_result_code_is_a_message_constant():
    constants = {name: getattr(ResultCode, name) for name in dir(type(ResultCode)) if name in Code.__members__}
    assert constants == {code.name: code.value for code in Code}


def test_bad_goals_then_a_plan_then_two_pours(rig, probe, namespace):
    for target in (-0.2, 1.5, math.nan, 0.95):
        ended = rig.finish(rig.send(target))
        assert (ended.status, ended.result.code) == (GoalStatus.STATUS_ABORTED, "INVALID_GOAL")
        assert "target_fill" in ended.result.message
    assert "not both" in rig.finish(rig.send(0.5, target_ml=100.0)).result.message
    assert "cup_diameters" in rig.finish(rig.send(target_ml=100.0)).result.message
    planned = rig.finish(rig.send(0.5, plan_only=True)).result
    assert planned.code == "SUCCESS"
    assert np.ptp([point.positions for point in planned.plan.points], axis=0).max() > 1
    assert np.ptp([state.position for state in rig.joints], axis=0).max() < 1e-3

    glass = Stage(0, (640, 480)).glass
    diameters = (2 * glass.inner_radius(np.linspace(glass.bottom + 0.004, glass.rim, 3))).tolist()
    shape = {"cup_height": glass.inner_height, "cup_diameters": diameters}
    millilitres = 1e6 * glass.volumes(np.linspace(0, 0.45, 100))[-1]
    for target, wanted in ((0.3, {"target": 0.3}), (0.45, {"target_ml": millilitres, **shape})):
        goal = rig.send(**wanted)
        assert rig.finish(rig.send(0.2)).result.code == "BUSY"
        ended = rig.finish(goal)
        assert (ended.status, ended.result.code) == (GoalStatus.STATUS_SUCCEEDED, "SUCCESS"), ended.result.message
        assert rig.truth()["fill"] == pytest.approx(target, abs=0.015)
        assert ended.result.final_fill == pytest.approx(target, abs=0.03)
        assert {"pouring", "returning", "settling"} <= {feedback.phase for feedback in goal.feedback}
        rig.assert_comes_upright()

    levels = probe.collect(LiquidLevel, f"{namespace}/liquid/level")
    masks = probe.collect(Image, f"{namespace}/liquid/mask")
    markers = probe.collect(MarkerArray, f"{namespace}/pour/markers")
    cups = probe.collect(Marker, f"{namespace}/pour/cup")
    probe.wait_for(lambda: masks and markers and cups and len(levels) > 5, "a mask and markers")
    x0, y0, x1, y1 = levels[-1].cup_box
    rows, columns = np.nonzero(np.reshape(masks[-1].data, (masks[-1].height, masks[-1].width)))
    assert x0 < columns.mean() < x1
    assert y0 < levels[-1].surface_row < rows.mean() < y1
    assert {marker.ns for marker in markers[-1].markers} >= {"workspace", "targets", "held", "arm"}
    position = cups[-1].pose.position
    np.testing.assert_allclose((position.x, position.y, position.z), (0.6, -0.15, 0.14 - glass.rim / 2), atol=0.01)
    assert any("load is set to 0.58 kg" in line for line in rig.log_lines)


def test_cancel_tilts_the_source_back(rig):
    goal = rig.pouring()
    goal.handle.cancel_goal_async()
    ended = rig.finish(goal)
    assert (ended.status, ended.result.code) == (GoalStatus.STATUS_CANCELED, "CANCELLED")
    rig.assert_comes_upright()
    assert rig.truth()["fill"] < 0.3


def test_ctrl_c_tilts_the_source_back_before_the_node_exits(rig):
    goal = rig.pouring()
    rig.graph.processes["pour"].send_signal(signal.SIGINT)
    assert rig.finish(goal).result.code == "CANCELLED"
    assert rig.graph.processes["pour"].wait(30) == 0
    rig.assert_comes_upright()


def test_a_killed_node_leaves_the_source_upright(rig):
    rig.pouring()
    rig.graph.processes["pour"].kill()
    killed = to_seconds(rig.joints[-1].header.stamp)
    rig.probe.wait_for(lambda: to_seconds(rig.joints[-1].header.stamp) > killed + 1, "the arm to go on")
    rig.assert_comes_upright()
    assert rig.truth()["fill"] < 0.35


def test_a_lost_camera_tilts_the_source_back(rig):
    goal = rig.pouring()
    rig.graph.processes["liquid_monitor"].kill()
    assert rig.finish(goal).result.code == "CAMERA_LOST"
    rig.assert_comes_upright()
    assert rig.truth()["fill"] < 0.35


def test_a_dead_simulator_ends_the_goal_though_the_clock_has_stopped(rig):
    goal = rig.pouring()
    rig.graph.processes["simulator"].kill()
    assert rig.finish(goal).result.code in ("JOINTS_STALE", "ARM_FAULT", "ARM_STOPPED")
    assert rig.graph.processes["pour"].poll() is None
