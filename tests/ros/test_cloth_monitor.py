"""The node base, through the cloth monitor."""

import json

import cv2
import numpy as np
import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from perception_interfaces.msg import ClothState
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from perception.cli.main import main
from perception.graphs.nodes import NodeSpec, graph_nodes
from perception.ros.convert import byte_array, image_message, time_message, to_nanoseconds
from perception.ros.node import ERROR, WARN
from perception_core.cloth.states import STATES
from perception_core.recordings.reader import read_frames
from perception_core.recordings.writer import write_bag

HEADER = Header(stamp=time_message(1_700_000_000_123_456_789), frame_id="optical")
PIXELS = np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8)


@pytest.fixture
def monitor(start, namespace):
    return lambda **parameters: start([NodeSpec("cloth_monitor", {"image_topic": "image", **parameters}, namespace)])


@pytest.fixture
def states(probe, namespace):
    return probe.collect(ClothState, f"{namespace}/cloth/state")


@pytest.fixture
def stream(probe, namespace):
    """Publish a message over and over. The function returned stops it."""

    def begin(message, topic="image", reliability=ReliabilityPolicy.RELIABLE):
        qos = QoSProfile(depth=1, reliability=reliability)
        publisher = probe.node.create_publisher(type(message), f"{namespace}/{topic}", qos)
        timer = probe.node.create_timer(0.05, lambda: publisher.publish(message))
        return timer.cancel

    return begin


@pytest.fixture
def set_parameter(call, namespace):
    def change(name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return call(SetParameters, f"{namespace}/cloth_monitor/set_parameters", parameters=parameters).results[0]

    return change


@pytest.mark.parametrize(
    ("message", "reliability"),
    [
        (image_message(PIXELS[:4, :4], HEADER), ReliabilityPolicy.BEST_EFFORT),
        (image_message(PIXELS, HEADER), ReliabilityPolicy.RELIABLE),
        (
            CompressedImage(header=HEADER, format="jpeg", data=byte_array(cv2.imencode(".jpg", PIXELS)[1])),
            ReliabilityPolicy.RELIABLE,
        ),
    ],
    ids=["best-effort", "reliable", "compressed"],
)
def test_outputs_are_stamped_as_the_frame(monitor, probe, namespace, states, stream, message, reliability):
    overlays = probe.collect(Image, f"{namespace}/cloth/overlay")
    stream(message, reliability=reliability)
    monitor()
    probe.wait_for(lambda: states and overlays, "a state and an overlay")
    assert states[0].header == overlays[0].header == HEADER
    assert states[0].state in (*STATES, "unknown")
    assert overlays[0].encoding == "rgb8"


def test_diagnostics_name_each_fault_and_the_node_outlives_them(monitor, probe, namespace, states, stream, reported):
    stream(image_message(PIXELS, HEADER), topic="elsewhere")
    graph = monitor()
    status = reported("cloth_monitor", "no publisher")
    assert status.level == ERROR
    assert f"{namespace}/elsewhere" in status.message
    assert f"{namespace}/cloth/overlay" not in status.message

    corrupt = image_message(PIXELS, HEADER)
    corrupt.data.pop()
    stop = stream(corrupt)
    assert reported("cloth_monitor", "frame refused").level == WARN
    assert not states
    stop()
    reported("cloth_monitor", "stale frames")

    stream(image_message(PIXELS, HEADER))
    probe.wait_for(lambda: states, "a state")
    reported("cloth_monitor", "receiving")
    graph.require_alive()


def test_a_qos_mismatch_is_named(monitor, stream, reported):
    stream(image_message(PIXELS, HEADER), reliability=ReliabilityPolicy.BEST_EFFORT)
    monitor(reliability="reliable")
    assert "best-effort" in reported("cloth_monitor", "QoS mismatch").message


def test_a_missing_model_can_be_put_right_without_a_restart(
    monitor, probe, namespace, states, stream, reported, call, set_parameter
):
    def change_state(*transitions):
        name = f"{namespace}/cloth_monitor/change_state"
        return all(call(ChangeState, name, transition=Transition(id=each)).success for each in transitions)

    stream(image_message(PIXELS, HEADER))
    monitor(model="/no/such 'model': 1")
    reported("cloth_monitor", "/no/such 'model': 1 is not a model folder")
    assert set_parameter("model", "").successful
    for _ in range(2):
        assert change_state(Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE)
        states.clear()
        probe.wait_for(lambda: states, "a state")
        assert "clean up" in set_parameter("model", "other").reason
        assert change_state(Transition.TRANSITION_DEACTIVATE, Transition.TRANSITION_CLEANUP)
        reported("cloth_monitor", "not active")


def test_parameters_are_described_and_validated(monitor, namespace, stream, reported, call, set_parameter):
    stream(image_message(PIXELS, HEADER))
    monitor()
    names = ["roi", "camera", "stale_seconds"]
    described = call(DescribeParameters, f"{namespace}/cloth_monitor/describe_parameters", names=names)
    assert [bool(descriptor.description) for descriptor in described.descriptors] == [True] * 3
    assert "four numbers" in set_parameter("roi", "1,2,3").reason
    assert "greater than 0" in set_parameter("stale_seconds", -1).reason
    assert set_parameter("roi", "0,0,640,480").successful
    reported("cloth_monitor", "outside the 64x48 image")


def test_a_bad_parameter_at_start_is_one_line_and_status_2(monitor, capfd):
    assert monitor(threads=0).processes["cloth_monitor"].wait(60) == 2
    assert capfd.readouterr().err == "parameter: threads: Input should be greater than or equal to 1\n"


def test_a_real_video_in_a_bag_gives_the_offline_states(
    shared_data, tmp_path, capsys, start, probe, namespace, states, reported
):
    video, roi = shared_data / "cloth/robot_folds/Task2_pg2_Trial1_view1.m4v", "220,60,430,220"
    write_bag(tmp_path / "bag", read_frames(video), "/camera/image_raw")
    assert main(["cloth", "classify", str(video), "--roi", roi, "--no-filter", "--json"]) == 0
    offline = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    stamps = [frame.stamp_ns for frame in read_frames(tmp_path / "bag")]

    # Unfiltered, since a dropped frame would change the filter's memory.
    arguments = {"bag": str(tmp_path / "bag"), "roi": roi, "filter": "false", "namespace": namespace}
    start(graph_nodes("cloth_monitor", arguments))
    reported("bag_player", "finished")
    probe.wait_for(lambda: states and to_nanoseconds(states[-1].header.stamp) == stamps[-1], "the last frame's state")
    # The node drops a frame when the machine is busy; each that it answers must agree.
    assert len(states) > len(offline) / 2
    expected = dict(zip(stamps, offline, strict=True))
    for state in states:
        row = expected[to_nanoseconds(state.header.stamp)]
        assert state.state == row["state"]
        assert state.confidence == pytest.approx(row["confidence"], abs=1e-3)
    assert len({state.state for state in states}) > 1


@pytest.mark.parametrize(
    ("bag", "topic", "words"),
    [("missing", "", "missing"), ("empty", "", "empty"), ("good", "/wrong", "/camera/image_raw")],
)
def test_the_bag_player_survives_a_bad_bag(tmp_path, start, namespace, reported, bag, topic, words):
    cv2.imwrite(str(tmp_path / "frame.png"), PIXELS)
    write_bag(tmp_path / "good.bag.d", read_frames(tmp_path / "frame.png"), "/camera/image_raw")
    (tmp_path / "nothing.mcap").touch()
    path = tmp_path / {"missing": "missing", "empty": "nothing.mcap", "good": "good.bag.d"}[bag]
    graph = start([NodeSpec("bag_player", {"bag": str(path), "image_topic": topic}, namespace)])
    assert reported("bag_player", words).level == ERROR
    graph.require_alive()
