from dataclasses import replace

import cv2
import numpy as np
import pytest
from rosbags import rosbag1
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from perception_core.camera.decode import DEPTH_PREFIX
from perception_core.camera.rgbd import RgbdFrame
from perception_core.errors import InputError
from perception_core.recordings.messages import CAMERA_INFO, COMPRESSED_IMAGE, TF, build, typestore
from perception_core.recordings.rgbd import depth_message, read_rgbd, write_rgbd_bag
from perception_core.recordings.writer import write_messages
from rgbd_scenes import COLOR, COLOR_SHAPE, COLOR_TOPIC, DEPTH_TOPIC, START_NS, driver_messages, seen, world_T_color

SDK_BAG = "recordings/realsense/single_depth_color_640x480.bag"


@pytest.fixture
def record(tmp_path):
    """A bag of the scene. `edit` gives the (topic, message) pairs that take each message's place."""

    def write(edit=lambda topic, message: [(topic, message)], storage="mcap", **options):
        messages = driver_messages(**options)
        edited = ((name, time, new) for topic, time, message in messages for name, new in edit(topic, message))
        write_messages(tmp_path / "bag", edited, storage)
        return tmp_path / "bag"

    return write


def without(*topics):
    return lambda topic, message: [] if topic in topics else [(topic, message)]


def on(wanted, change):
    return lambda topic, message: [(topic, change(message) if topic == wanted else message)]


def pixels(message, encoding, values):
    return replace(message, encoding=encoding, step=values[0].nbytes, data=values.view(np.uint8).ravel())


def packed(message, label, suffix, values, a=0, b=0):
    content = DEPTH_PREFIX.pack(0, a, b) + cv2.imencode(suffix, values)[1].tobytes()
    return build(COMPRESSED_IMAGE, message.header, label, np.frombuffer(content, np.uint8))


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_raw_depth_is_registered_and_a_moving_camera_is_placed_at_each_stamp(record, storage):
    problems = []
    frames = list(read_rgbd(record(storage=storage), world="world", on_problem=problems.append))
    assert ([frame.rgb[0, 0, 0] for frame in frames], problems) == ([0, 1, 2, 3, 4, 5], [])
    for index, frame in enumerate(frames):
        assert (frame.lens, frame.frame_id, frame.rgb.flags.writeable) == (COLOR, "rgb", True)
        assert frame.time == pytest.approx(START_NS / 1e9 + index / 10, abs=1e-6)
        assert frame.points()[60, 80] == pytest.approx((0, 0, 0.4 + index / 1000), abs=0.003)
        np.testing.assert_allclose(frame.world_T_camera, world_T_color(index / 10), atol=1e-6)


def test_aligned_depth_is_preferred_and_untouched(record):
    def also_aligned(topic, message):
        yield topic, message
        if topic == COLOR_TOPIC:
            yield "/depth_to_rgb/image_raw", depth_message(message.header, np.full(COLOR_SHAPE, 2.0))
            yield "/ir/image_raw", replace(depth_message(message.header, np.ones(COLOR_SHAPE)), encoding="mono16")

    bag = record(also_aligned)
    frame = next(read_rgbd(bag))
    assert (frame.depth == 2).all()
    assert frame.world_T_camera is None
    assert next(read_rgbd(bag, depth_topic="depth/image_raw")).depth[60, 80] < 0.5


@pytest.mark.parametrize(
    "change",
    [
        lambda m: pixels(m, "16UC1", np.full((m.height, m.width), 800, "<u2")),
        lambda m: pixels(m, "mono16", np.full((m.height, m.width), 800, "<u2")),
        lambda m: pixels(m, "32FC1", np.full((m.height, m.width), 0.8, "<f4")),
        lambda m: packed(m, "16UC1; compressedDepth", ".png", np.full((m.height, m.width), 800, "u2")),
        lambda m: packed(
            m, "32FC1; compressedDepth png", ".png", np.full((m.height, m.width), 11616, "u2"), 10100, -1009
        ),
    ],
)
def test_every_encoding_gives_the_same_metres(record, change):
    assert next(read_rgbd(record(on(DEPTH_TOPIC, change), count=1))).depth[60, 80] == pytest.approx(0.8, abs=0.008)


def test_float_depth_without_a_measurement_gives_no_point(record):
    values = np.resize(np.array([np.nan, np.inf, -np.inf, 0], "<f4"), (72, 80))
    assert np.isnan(next(read_rgbd(record(on(DEPTH_TOPIC, lambda m: pixels(m, "32FC1", values))))).points()).all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"edit": without(DEPTH_TOPIC)}, "no depth topic; record"),
        ({"edit": without("/rgb/camera_info")}, "no camera_info on /rgb/camera_info"),
        ({"edit": without("/depth/camera_info")}, "no camera_info on /depth/camera_info"),
        ({"edit": without("/tf_static")}, "no transform joins 'rgb' to 'depth'"),
        ({"edit": without("/tf")}, "no transform joins 'world' to 'base'"),
        ({"offset_ns": 5 * 10**8, "count": 20}, "/depth/image_raw is stamped 0.5 s ahead of /rgb/image_raw"),
        ({"offset_ns": -(10**10), "count": 1}, "10.0 s behind"),
        ({"edit": on("/rgb/camera_info", lambda m: replace(m, k=0 * m.k))}, "not calibrated"),
        ({"edit": on(DEPTH_TOPIC, lambda m: replace(m, step=m.width))}, "step 80 is too small"),
        ({"edit": on(DEPTH_TOPIC, lambda m: replace(m, data=m.data[:-1]))}, "data is short"),
        ({"edit": on(DEPTH_TOPIC, lambda m: replace(m, header=replace(m.header, frame_id="")))}, "names no frame"),
        (
            {
                "edit": on(
                    DEPTH_TOPIC, lambda m: packed(m, "16UC1; jpeg compressed mono8", ".jpg", np.ones((8, 8), "u1"))
                )
            },
            "not raw depth",
        ),
        (
            {"edit": on(DEPTH_TOPIC, lambda m: packed(m, "16UC1; compressedDepth png", ".png", np.ones((8, 8), "u1")))},
            "not a 16-bit",
        ),
        (
            {"edit": lambda topic, m: [(topic, m)] + [("/depth/other", m)] * (topic == DEPTH_TOPIC)},
            "several depth topics",
        ),
    ],
)
def test_a_bag_that_gives_no_frame_says_why_in_one_line(record, options, cause):
    problems = []
    with pytest.raises(InputError, match=cause) as error:
        read_rgbd(record(**options), world="world", on_problem=problems.append)
    assert ("\n" in str(error.value), problems) == (False, [])


def test_bad_frames_are_skipped_with_one_line(record):
    def cut_two(message):
        return replace(message, data=message.data[:9]) if message.data[0] in (2, 3) else message

    problems = []
    frames = read_rgbd(record(on(COLOR_TOPIC, cut_two)), on_problem=problems.append)
    assert [frame.rgb[0, 0, 0] for frame in frames] == [0, 1, 4, 5]
    assert len(problems) == 1
    assert "data is short" in problems[0]


def test_a_fixed_pose_wins_over_tf(record):
    frame = next(read_rgbd(record(), world="world", fixed={"rgb": np.eye(4)}))
    np.testing.assert_array_equal(frame.world_T_camera, np.eye(4))


def scene_frames(start):
    depth, rgb = seen(COLOR, COLOR_SHAPE), np.full((*COLOR_SHAPE, 3), (200, 90, 20), np.uint8)
    depth[0, :2] = np.nan, 70
    return [RgbdFrame(start + i / 30, rgb, depth, COLOR, "eye", world_T_color(i)) for i in range(3)]


@pytest.mark.parametrize(("compressed", "start"), [(False, 0.0), (True, 1.7e9)])
def test_written_frames_come_back(tmp_path, compressed, start):
    frames = scene_frames(start)
    write_rgbd_bag(tmp_path / "bag", iter(frames), "table", compressed)
    for written, read in zip(frames, read_rgbd(tmp_path / "bag", world="table"), strict=True):
        assert (read.time, read.lens, read.frame_id) == (pytest.approx(written.time, abs=1e-9), COLOR, "eye")
        np.testing.assert_allclose(read.rgb, written.rgb, atol=2 * compressed)
        np.testing.assert_allclose(read.depth, np.where(written.depth < 65, written.depth, np.nan), atol=0.000501)
        np.testing.assert_allclose(read.world_T_camera, written.world_T_camera, atol=1e-12)
    with AnyReader([tmp_path / "bag"]) as reader:
        assert {"/tf", "/camera/camera/aligned_depth_to_color/camera_info"} < reader.topics.keys()


@pytest.mark.parametrize(("change", "cause"), [({"time": 0.0}, "rising"), ({"depth": np.ones((2, 2))}, "register it")])
def test_a_bad_frame_leaves_no_bag(tmp_path, change, cause):
    first, second, _ = scene_frames(0.0)
    with pytest.raises(InputError, match=cause):
        write_rgbd_bag(tmp_path / "bag", [first, replace(second, **change)])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", [CAMERA_INFO, TF])
def test_message_definitions_are_jazzys(name):
    assert typestore().hash_rihs01(name) == get_typestore(Stores.ROS2_JAZZY).hash_rihs01(name)


def test_a_realsense_sdk_recording(shared_data):
    (frame,) = read_rgbd(shared_data / SDK_BAG, world="Depth_0")
    assert np.isfinite(frame.depth).mean() > 0.95
    assert np.nanmedian(frame.depth) == pytest.approx(1.54, abs=0.01)
    # As the SDK itself reports this file's extrinsics from depth to colour.
    np.testing.assert_allclose(np.linalg.inv(frame.world_T_camera)[:3, 3], (0.0143113, 0.0006023, 0.0006108), atol=1e-6)


def test_an_sdk_recordings_depth_unit_is_applied(shared_data, tmp_path):
    with rosbag1.Reader(shared_data / SDK_BAG) as reader, rosbag1.Writer(tmp_path / "d405.bag") as writer:
        kept = [c for c in reader.connections if c.topic.endswith(("/data", "camera_info", "tf/0", "Units/value"))]
        copies = {c.id: writer.add_connection(c.topic, c.msgtype, msgdef=c.msgdef.data, md5sum=c.digest) for c in kept}
        for connection, time, data in reader.messages(kept):
            if connection.topic.endswith("Units/value"):
                data = np.float32(0.0001).tobytes()
            elif connection.topic.endswith("Depth_0/image/data"):
                data = bytes(data[: -2 * 640 * 480]) + np.full(640 * 480, 5000, "<u2").tobytes()
            writer.write(copies[connection.id], time, data)
    assert next(read_rgbd(tmp_path / "d405.bag")).depth[240, 320] == pytest.approx(0.5, abs=0.002)
