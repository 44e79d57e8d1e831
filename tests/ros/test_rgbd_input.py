"""RgbdInput runs in this process, on real topics."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
import rclpy
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image
from tf2_msgs.msg import TFMessage

from perception.graphs.nodes import NodeSpec
from perception.ros import image_input, rgbd_input
from perception.ros.fixed_frames import FixedFrames
from perception.ros.node import ERROR
from perception.ros.replay_output import live_copy
from perception.ros.rgbd_input import RgbdInput
from perception.ros.transforms import STATIC_QOS
from perception_core.arm.cell import load_cell
from perception_core.camera.profile import CameraProfile
from perception_core.errors import InputError
from perception_core.geometry import transform
from perception_core.recordings.messages import build_header, build_tf
from perception_core.recordings.rgbd import depth_message, read_rgbd
from perception_core.recordings.writer import write_messages
from rgbd_scenes import COLOR_SHAPE, COLOR_T_DEPTH, driver_messages

PROFILE = CameraProfile(color_topic="rgb/image_raw", depth_topic="aligned/image_raw", raw_depth_topic="depth/image_raw")
KINDS = {"Image": Image, "CameraInfo": CameraInfo, "TFMessage": TFMessage}


@pytest.fixture
def node(probe, namespace, monkeypatch):
    """What RgbdInput needs of a ManagedNode, in the probe's context."""
    for module in (image_input, rgbd_input):
        monkeypatch.setattr(module, "DISCOVERY_SECONDS", 0.5)
    node = rclpy.create_node("watcher", namespace=namespace, context=probe.node.context)
    node.every, node.now = node.create_timer, time.monotonic
    probe.node.executor.add_node(node)
    yield node
    node.destroy_node()


@pytest.fixture
def driver(node):
    """Start publishing the scene, without some topics. TF goes to the simulator's names, inside the namespace."""

    def start(without=(), aligned=False, reliability=ReliabilityPolicy.RELIABLE, **options):
        messages, publishers = driver_messages(10_000, **options), {}

        def send(topic, recorded):
            kind = KINDS[recorded.__msgtype__.rpartition("/")[2]]
            if topic not in publishers:
                qos = QoSProfile(depth=5, reliability=reliability) if kind is Image else STATIC_QOS
                publishers[topic] = node.create_publisher(kind, f"sim{topic}" if kind is TFMessage else topic[1:], qos)
            publishers[topic].publish(live_copy(recorded, kind()))

        def step():
            for topic, _, recorded in messages:
                if topic not in without:
                    send(topic, recorded)
                if aligned and topic == "/rgb/image_raw":
                    send("/aligned/image_raw", depth_message(recorded.header, np.full(COLOR_SHAPE, 2.0)))
                if topic == "/tf":
                    return

        return node.create_timer(0.1, step)

    return start


def watch(node, **options):
    return RgbdInput(node, "rgb/image_raw", "depth/image_raw", simulated=True, **options)


def wait_for_error(probe, camera, words):
    def found():
        problem = camera.problem(1.0)
        return problem and problem.level == ERROR and re.search(words, problem.message)

    probe.wait_for(found, words, 20)
    assert camera.newest_pair() is None
    with pytest.raises(InputError, match=words):
        camera.newest()


def test_a_replayed_bag_gives_the_frames_that_it_gives_offline(node, probe, start, namespace, tmp_path):
    write_messages(tmp_path / "bag", driver_messages(8))
    pairs = []
    camera = RgbdInput.of_bag(node, world="world", on_frame=pairs.append)
    offline = {frame.time: frame for frame in read_rgbd(tmp_path / "bag", world="world")}
    parameters = {"bag": str(tmp_path / "bag"), "rgbd": True}
    start([NodeSpec("bag_player", parameters, namespace, {"/clock": f"{namespace}/clock"})])
    probe.wait_for(lambda: pairs and pairs[-1].time == max(offline), "the last frame")
    # A busy machine may drop frames, as it would a camera's.
    assert len(offline) == 8
    assert len(pairs) >= 4
    with ThreadPoolExecutor(3) as workers:
        frames = list(workers.map(lambda pair: pair.frame(), pairs * 2))
    for live in frames:
        recorded = offline[live.time]
        assert (live.lens, live.frame_id) == (recorded.lens, recorded.frame_id)
        for name in ("rgb", "depth", "world_T_camera"):
            np.testing.assert_array_equal(getattr(live, name), getattr(recorded, name))
    assert camera.newest() is frames[-1]
    assert node.count_publishers("/tf") == node.count_publishers("/tf_static") == 0


def test_raw_depth_serves_until_aligned_depth_comes(node, probe, driver):
    node.create_publisher(Image, "aligned/image_raw", 1)  # As a driver whose own alignment fails.
    timer = driver(reliability=ReliabilityPolicy.BEST_EFFORT)
    mount = transform((1, 2, 3))
    camera = RgbdInput.of_profile(node, PROFILE, world="world", simulated=True, fixed={"rgb": mount})
    frame = probe.wait_for(camera.newest_pair, "registered depth").frame()
    assert frame.depth[60, 80] == pytest.approx(0.4, abs=0.1)
    np.testing.assert_array_equal(frame.world_T_camera, mount)
    assert camera.problem(5.0) is None
    timer.cancel()
    driver(aligned=True)
    probe.wait_for(lambda: np.all(camera.newest().depth == 2), "aligned depth")
    assert camera.topics[1].endswith("/aligned/image_raw")
    camera.close()
    assert not list(node.subscriptions)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"offset_ns": 5 * 10**8}, "depth/image_raw is stamped 0.5 s ahead of"),
        ({"without": ["/depth/camera_info"]}, "no camera_info on .*/depth/camera_info"),
        ({"without": ["/tf"]}, "no transform joins 'world' to 'base'"),
        ({"without": ["/depth/image_raw"]}, "no publisher on .*/depth/image_raw"),
    ],
)
def test_what_is_missing_is_named(node, probe, driver, fault, words):
    driver(**fault)
    wait_for_error(probe, watch(node, world="world"), words)


def test_a_profile_without_depth_or_with_a_bad_name_is_refused(node):
    with pytest.raises(InputError, match="names no depth"):
        RgbdInput.of_profile(node, CameraProfile(color_topic="image"))
    with pytest.raises(InputError, match="not a valid topic name"):
        RgbdInput(node, "image", "de pth")


def test_a_fixed_camera_is_found_on_tf_static(node, probe):
    frames = FixedFrames(node, load_cell("sim"), "base", simulated=True)
    with pytest.raises(InputError, match=r"'base' to 'eye'.*a target named 'eye'"):
        frames.pose("eye")
    publisher = node.create_publisher(TFMessage, "sim/tf_static", STATIC_QOS)
    publisher.publish(live_copy(build_tf(build_header(0, "base"), "eye", COLOR_T_DEPTH), TFMessage()))

    def found():
        with suppress(InputError):
            return frames.pose("eye").tolist()

    np.testing.assert_allclose(probe.wait_for(found, "the transform"), COLOR_T_DEPTH, atol=1e-12)
