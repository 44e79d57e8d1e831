"""/cloth/follow_task, with the shipped model on simulated frames."""

from contextlib import closing

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from perception_interfaces.action import FollowClothTask
from perception_interfaces.msg import ClothState
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from perception.graphs.nodes import NodeSpec
from perception.ros.convert import image_message
from perception_core.cloth.classifier import ClothClassifier
from perception_core.cloth.states import STATES
from perception_sim.cloth.camera import ClothCamera


@pytest.fixture(scope="module")
def pictures():
    found = {"unknown": np.zeros((240, 320, 3), np.uint8)}
    with closing(ClothCamera(0, (320, 240), "lift_two_hands")) as camera:
        frames = [camera.frame(seconds) for seconds in np.linspace(0, camera.duration - 0.1, 20)]
    classifier = ClothClassifier()
    for state in ("S1", "S4", "S9"):
        # The clearest picture of each, since the action is under test and not the network.
        shown = [rgb for rgb, truth in frames if truth == state]
        found[state] = max(shown, key=lambda rgb: classifier.classify(rgb).probabilities[STATES.index(state)])
    return found


@pytest.fixture
def show(start, probe, namespace, pictures):
    """Put a state before the camera, or None to unplug it."""
    publisher, shown = probe.node.create_publisher(Image, f"{namespace}/image", 1), ["S1"]
    probe.node.create_timer(0.04, lambda: shown[-1] and publisher.publish(image_message(pictures[shown[-1]], Header())))
    states = probe.collect(ClothState, f"{namespace}/cloth/state")
    start([NodeSpec("cloth_monitor", {"image_topic": "image"}, namespace)])
    probe.wait_for(lambda: states, "a state")
    return shown.append


@pytest.fixture
def follow(show, probe, namespace):
    def send(until=0, **fields):
        goal = probe.send_goal(FollowClothTask, f"{namespace}/cloth/follow_task", FollowClothTask.Goal(**fields))
        probe.wait_for(lambda: not until or any(each.reached >= until for each in goal.feedback), "progress")
        return goal

    return send


def test_goals_follow_one_cloth_side_by_side(show, follow, probe):
    lift, fold = follow(1, scenario="lift_two_hands"), follow(1, states=["S1", "S4", "folded"])
    show("S4")
    probe.wait_for(lambda: lift.feedback[-1].reached == fold.feedback[-1].reached == 2, "the second state")
    last = lift.feedback[-1]
    assert (last.state, last.expected, last.total, last.progress) == ("S4", "S9", 3, pytest.approx(2 / 3))
    show("S9")
    lifted, folded = (probe.result(goal.ended, "the end") for goal in (lift, fold))
    assert (lifted.status, lifted.result.code) == (GoalStatus.STATUS_SUCCEEDED, "SUCCESS")
    assert lifted.result.reached == ["S1", "S4", "S9"]
    assert (folded.status, folded.result.code, folded.result.state) == (GoalStatus.STATUS_ABORTED, "DEVIATED", "S9")
    assert folded.result.reached == ["S1", "S4"]


def test_every_other_end_has_a_code(show, follow, probe):
    def code(goal):
        return probe.result(goal.ended, "the end").result.code

    for fields in ({}, {"scenario": "iron"}, {"scenario": "P1", "timeout": 0.0}, {"scenario": "P1", "patience": -1.0}):
        assert code(follow(**fields)) == "INVALID_GOAL"
    assert code(follow(scenario="P1", timeout=0.5)) == "TIMEOUT"
    goal = follow(1, scenario="drop")
    goal.handle.cancel_goal_async()
    assert (code(goal), goal.ended.result().status) == ("CANCELLED", GoalStatus.STATUS_CANCELED)
    for state, expected in (("unknown", "NO_CLOTH"), (None, "CAMERA_LOST")):
        show("S1")
        goal = follow(1, scenario="drop")
        show(state)
        assert code(goal) == expected
