"""open_book's actions over DDS. The demo's test covers a whole opening."""

import json

import numpy as np
import pytest
from perception_interfaces.action import ExecuteConstrainedTask, Grip, LearnConstrainedTask
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from flat_world import Board, facing, hinged, marked, mottled, photograph
from opening_tasks import TASKS
from perception.cli.main import main
from perception.graphs.nodes import graph_nodes
from perception_core.articulation.task import load_task, save_task
from perception_core.recordings.rgbd import write_rgbd_bag


@pytest.fixture
def ask(probe, namespace):
    def send(kind, until=None, **fields):
        name = {LearnConstrainedTask: "learn_constrained_task", ExecuteConstrainedTask: "execute_constrained_task"}
        goal = probe.send_goal(kind, f"{namespace}/{name.get(kind, 'arm/grip')}", kind.Goal(**fields))
        if until is not None:
            probe.wait_for(lambda: goal.ended.done() or any(map(until, goal.feedback)), "its progress", 180)
            goal.handle.cancel_goal_async()
        return probe.result(goal.ended, "the result", 180).result

    return send


def test_a_gen3_plans_refuses_and_is_cancelled(start, probe, namespace, ask, call, tmp_path):
    save_task(TASKS["drawer"], tmp_path / "drawer.yaml")
    log = tmp_path / "truth.jsonl"
    given = {"namespace": namespace, "tasks": tmp_path, "object": "drawer", "sim_robot": "gen3", "truth_log": log}
    plans = probe.collect(MarkerArray, f"{namespace}/constrained_task/plan")
    joints = probe.collect(JointState, f"{namespace}/sim/joint_states", lambda state: state.position)
    start(graph_nodes("open_book", {name: str(value) for name, value in given.items()}))

    # This goal waits for the simulator to start.
    assert ask(LearnConstrainedTask, lambda feedback: feedback.frames > 1, task="other").code == "CANCELLED"
    assert not (tmp_path / "other.yaml").exists()
    planned = ask(ExecuteConstrainedTask, task="drawer", plan_only=True)
    assert (planned.code, planned.frame.header.frame_id) == ("SUCCESS", "base_link"), planned.message
    assert len(planned.plan.points) > 100
    probe.wait_for(lambda: plans and {"outline", "frame y", "arc"} <= {each.ns for each in plans[-1].markers}, "RViz")
    for kind, fields, code, words in (
        (ExecuteConstrainedTask, {"task": "book"}, "INVALID_GOAL", "it has drawer"),
        (ExecuteConstrainedTask, {"task": "drawer", "opening": 15.0}, "INVALID_GOAL", "radians or metres"),
        (ExecuteConstrainedTask, {"task": "drawer", "marker": "49"}, "NO_GRASP", "not in view"),
        (LearnConstrainedTask, {"task": "drawer"}, "INVALID_GOAL", "exists already"),
        (LearnConstrainedTask, {"task": "../drawer"}, "INVALID_GOAL", "cannot name"),
    ):
        result = ask(kind, **fields)
        assert (result.code, words in result.message) == (code, True), result.message
    assert np.ptp(np.unwrap(joints, axis=0), axis=0).max() < 0.002

    assert call(Trigger, f"{namespace}/sim/next_object").success

    # This arm has no wrench, so it gets this far only by its efforts.
    result = ask(ExecuteConstrainedTask, lambda feedback: feedback.opened > 0.03, task="drawer")
    assert result.code == "CANCELLED", result.message
    truth = json.loads(log.read_text().split("\n")[-2])
    assert (truth["held"], 0.01 < truth["opening"] < 0.1) == (True, True)
    # The halted arm is busy until it rests.
    assert probe.wait_for(lambda: {ask(Grip, width=0.05).code} - {"BUSY"}, "the fingers") == {"SUCCESS"}


def test_a_replayed_bag_teaches_what_the_command_learns(start, namespace, ask, tmp_path):
    home, cover = facing(x=0.04, tilt=10), mottled(0.13, 0.18)
    cover = np.hstack([cover[:, :120], marked(cover[:, 120:], "aruco", 4)])
    angles = [0] * 5 + list(np.linspace(0, 60, 25))
    frames = [photograph([Board(cover, hinged(home, -0.065, angle))], 1 + n / 15) for n, angle in enumerate(angles)]
    write_rgbd_bag(tmp_path / "bag", frames)
    assert main(["articulation", "learn", str(tmp_path / "bag"), "--out", str(tmp_path / "offline.yaml")]) == 0
    graph = graph_nodes("open_book", {"namespace": namespace, "tasks": str(tmp_path), "bag": str(tmp_path / "bag")})
    start([spec for spec in graph if spec.executable in ("bag_player", "task_learner")])
    result = ask(LearnConstrainedTask, task="live")
    assert (result.code, result.model) == ("SUCCESS", "revolute"), result.message
    live, offline = load_task("live", tmp_path), load_task("offline", tmp_path)
    assert live.model.radius == pytest.approx(offline.model.radius, abs=0.002)
    assert (live.frame.edge.side, live.frame.edge.length) == (offline.frame.edge.side, offline.frame.edge.length)
