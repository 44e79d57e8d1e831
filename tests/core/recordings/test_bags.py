"""The bags here are written by the mcap and rosbags libraries, so the reader is checked against other people's code."""

import shutil
import sqlite3
import tracemalloc
from contextlib import closing, suppress

import cv2
import mcap.writer
import numpy as np
import pytest
import zstandard
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from perception_core.errors import InputError
from perception_core.recordings.bags import open_image_stream
from perception_core.recordings.messages import COMPRESSED_IMAGE, IMAGE
from perception_core.recordings.reader import read_frames
from perception_core.recordings.storage_mcap import McapStorage
from perception_core.recordings.storage_sqlite import SqliteStorage

ROS1, ROS2 = get_typestore(Stores.ROS1_NOETIC), get_typestore(Stores.ROS2_JAZZY)
TOPIC = "/camera/color/image_raw"
KINDS = [
    *("mcap-none", "mcap-zstd", "mcap-lz4", "mcap-unchunked", "mcap-unindexed", "mcap-onechunk"),
    *("ros1-none", "ros1-bz2", "ros1-lz4"),
    *("rosbag2-mcap-none", "rosbag2-mcap-file", "rosbag2-mcap-message", "rosbag2-mcap-storage"),
    *("rosbag2-sqlite3-none", "rosbag2-sqlite3-file", "rosbag2-sqlite3-message"),
]


def serialized(rgb, number, encoding="rgb8", ros1=False):
    store = ROS1 if ros1 else ROS2
    stamp = store.types["builtin_interfaces/msg/Time"](100 + number, 5)
    header = store.types["std_msgs/msg/Header"](*([number] if ros1 else []), stamp, "lens")
    if "compressed" in encoding:
        name, fields = COMPRESSED_IMAGE, (encoding, cv2.imencode(".png", rgb[..., ::-1])[1].ravel())
    else:
        name, fields = IMAGE, (*rgb.shape[:2], encoding, 0, rgb[0].nbytes, rgb.ravel())
    return bytes((store.serialize_ros1 if ros1 else store.serialize_cdr)(store.types[name](header, *fields), name))


def make_bag(folder, kind, pictures, topics=None, edit=lambda number, data: data, name="bag"):
    """Record the pictures on each of `topics` (name -> encoding) and return the bag's path."""
    family, *options = kind.split("-")
    topics = topics or {TOPIC: "rgb8", "/camera/depth/image": "16UC1"}
    types = {topic: COMPRESSED_IMAGE if "compressed" in encoding else IMAGE for topic, encoding in topics.items()}
    rows = [
        (topic, 1000 + number, edit(number, serialized(np.roll(rgb, shift), number, encoding, family == "ros1")))
        for number, rgb in enumerate(pictures)
        for shift, (topic, encoding) in enumerate(topics.items())
    ]
    if family == "mcap":
        return make_mcap(folder / f"{name}.mcap", options[0], types, rows)
    if family == "ros1":
        writer = rosbag1.Writer(folder / f"{name}.bag")
        writer.chunk_threshold = 20_000
        if options[0] != "none":
            writer.set_compression(writer.CompressionFormat[options[0].upper()])
    else:
        writer = rosbag2.Writer(folder / name, version=9, storage_plugin=rosbag2.StoragePlugin[options[0].upper()])
        writer.set_compression(rosbag2.CompressionMode[options[1].upper()], rosbag2.CompressionFormat.ZSTD)
    with writer:
        store = ROS1 if family == "ros1" else ROS2
        connections = {topic: writer.add_connection(topic, types[topic], typestore=store) for topic in topics}
        for topic, time, data in rows:
            writer.write(connections[topic], time, data)
    return writer.path


def make_mcap(path, option, types, rows):
    bare = {"index_types": mcap.writer.IndexType.NONE, "use_statistics": False, "repeat_channels": False}
    with path.open("wb") as file:
        writer = mcap.writer.Writer(
            file,
            chunk_size=1 << 30 if option == "onechunk" else 20_000,
            compression=mcap.writer.CompressionType[option.upper() if option in ("zstd", "lz4") else "NONE"],
            use_chunking=option != "unchunked",
            **(bare if option == "unindexed" else {}),
        )
        writer.start("ros2")
        channels = {t: writer.register_channel(t, "cdr", writer.register_schema(types[t], "", b"")) for t in types}
        for topic, time, data in rows:
            writer.add_message(channels[topic], time, data, time)
        writer.finish()
    return path


def data_file(bag):
    return next(file for file in bag.iterdir() if file.name != "metadata.yaml") if bag.is_dir() else bag


def assert_true_frames(frames, pictures):
    for frame in frames:
        np.testing.assert_array_equal(frame.rgb, pictures[frame.index])
        assert (frame.stamp_ns, frame.frame_id) == ((100 + frame.index) * 10**9 + 5, "lens")
        assert frame.rgb.flags.writeable


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in (folder, *folder.rglob("*"))}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("encoding", ["rgb8", "rgb8; png compressed bgr8"])
def test_every_kind_reads_whole_and_untouched(tmp_path, pictures, kind, encoding, read):
    bag = make_bag(tmp_path, kind, pictures, {TOPIC: encoding, "/range": "32FC1"})
    bag = bag.rename(tmp_path / f"ü 50%41 #?{bag.suffix}")
    before = snapshot(tmp_path)
    for path in {bag, data_file(bag)}:
        frames, problems = read(path)
        assert [(frame.source, frame.index) for frame in frames] == [(str(path), number) for number in range(12)]
        assert_true_frames(frames, pictures)
        assert problems == []
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("kind", KINDS)
def test_a_crashed_recording_is_read_as_far_as_it_goes(tmp_path, pictures, kind, read):
    pictures = np.concatenate([pictures, pictures // 2, 255 - pictures])
    bag = make_bag(tmp_path, kind, pictures)
    file = data_file(bag)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    (file.parent / "metadata.yaml").unlink(missing_ok=True)
    frames, problems = read(bag)
    assert 12 <= len(frames) < 36
    assert [frame.index for frame in frames] == list(range(len(frames)))
    assert_true_frames(frames, pictures)
    assert "cut short" in problems[-1]


@pytest.mark.parametrize("kind", ["mcap-zstd", "ros1-none", "rosbag2-sqlite3-none", "rosbag2-mcap-message"])
def test_corrupt_messages_leave_gaps(tmp_path, pictures, kind, read):
    def damage(number, data):
        return {0: data[:50], 3: b"", 7: data.replace(b"rgb8", b"what")}.get(number, data)

    frames, problems = read(make_bag(tmp_path, kind, pictures, edit=damage))
    assert [frame.index for frame in frames] == [1, 2, 4, 5, 6, 8, 9, 10, 11]
    assert_true_frames(frames, pictures)
    assert [problem.split(": ")[1] for problem in problems] == [f"frame {number} skipped" for number in (0, 3, 7)]
    assert "unknown encoding 'what'" in problems[2]


@pytest.mark.parametrize("kind", ["mcap-none", "mcap-zstd", "mcap-lz4", "ros1-bz2"])
def test_a_corrupt_chunk_costs_only_its_own_frames(tmp_path, pictures, kind, read):
    bag = make_bag(tmp_path, kind, pictures)
    content = bytearray(bag.read_bytes())
    middle = len(content) * 7 // 16
    content[middle : middle + 64] = bytes(64)
    bag.write_bytes(content)
    frames, problems = read(bag)
    assert 1 <= len(problems) <= 2
    assert (len(frames) + len(problems), frames[-1].index) == (12, 11)
    assert_true_frames(frames, pictures)


def test_a_database_cut_at_any_page_gives_true_frames_or_one_error(tmp_path, pictures, read):
    file = data_file(make_bag(tmp_path, "rosbag2-sqlite3-none", pictures[:4]))
    content, counts = file.read_bytes(), set()
    for end in range(1284, len(content), 4096):
        file.write_bytes(content[:end])
        with suppress(InputError):
            frames, problems = read(file)
            assert_true_frames(frames, pictures)
            counts.add(len(frames) if problems else None)
    assert counts == {1, 2, 3}


def test_a_bag_of_corrupt_frames_is_refused(tmp_path, pictures):
    with pytest.raises(InputError, match=r"no readable frame.*corrupt"):
        read_frames(make_bag(tmp_path, "mcap-none", pictures, edit=lambda number, data: data[:99]), None, pytest.fail)


def test_fields_that_an_sdk_appends_to_ros1_images_are_ignored(tmp_path, pictures, read):
    frames, problems = read(make_bag(tmp_path, "ros1-lz4", pictures, edit=lambda number, data: data + bytes(4)))
    assert (len(frames), problems) == (12, [])


@pytest.mark.parametrize("kind", ["mcap-zstd", "ros1-none", "rosbag2-sqlite3-none", "rosbag2-sqlite3-file"])
def test_splits_are_one_source_in_numeric_order(tmp_path, pictures, kind, read):
    bag = tmp_path / "bag"
    bag.mkdir()
    for number, rgb in enumerate(pictures):
        file = data_file(make_bag(tmp_path, kind, [rgb], name=f"run_{number}"))
        file.rename(bag / file.name)
    frames, problems = read(bag)
    assert ([frame.index for frame in frames], problems) == (list(range(12)), [])
    np.testing.assert_array_equal([frame.rgb for frame in frames], pictures)


def test_missing_and_empty_splits_are_reported(tmp_path, pictures, read):
    bag = make_bag(tmp_path, "rosbag2-mcap-none", pictures)
    (bag / "metadata.yaml").write_text("rosbag2_bagfile_information: {relative_file_paths: [bag.mcap, bag_1.mcap]}")
    (bag / "bag_2.mcap").touch()
    frames, (missing, empty) = read(bag / "metadata.yaml")
    assert len(frames) == 12
    assert "bag_1.mcap is listed in metadata.yaml but missing" in missing
    assert "bag_2.mcap is empty" in empty


@pytest.mark.parametrize("metadata", ["", "{", "rosbag2_bagfile_information: 3"])
def test_broken_metadata_and_a_half_compressed_file_do_no_harm(tmp_path, pictures, metadata, read):
    bag = make_bag(tmp_path, "rosbag2-mcap-none", pictures)
    (bag / "metadata.yaml").write_text(metadata)
    (bag / "bag.mcap.zstd").write_bytes(zstandard.compress((bag / "bag.mcap").read_bytes())[:-999])
    frames, problems = read(bag)
    assert (len(frames), problems) == (12, [])


def test_messages_left_in_a_write_ahead_log_are_read(tmp_path, pictures, read):
    bag = make_bag(tmp_path, "rosbag2-sqlite3-none", pictures[:2])
    with closing(sqlite3.connect(data_file(bag))) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("INSERT INTO messages VALUES (99, 1, 2000, ?)", [serialized(pictures[2], 2)])
        database.commit()
        crashed = shutil.copytree(bag, tmp_path / "crashed")
    before = snapshot(crashed)
    frames, _ = read(crashed)
    assert len(frames) == 3
    assert_true_frames(frames, pictures)
    assert snapshot(crashed) == before


@pytest.mark.parametrize("kind", ["mcap-zstd", "ros1-none", "rosbag2-mcap-none", "rosbag2-sqlite3-none"])
def test_an_empty_bag_is_refused(tmp_path, kind):
    with pytest.raises(InputError, match="is empty"):
        read_frames(make_bag(tmp_path, kind, []))


REALSENSE = {
    "/camera/color/image_raw/compressed": "rgb8; jpeg compressed bgr8",
    "/camera/depth/image_rect_raw": "16UC1",
    "/camera/depth/image_rect_raw/compressedDepth": "16UC1; compressedDepth",
    "/camera/infra1/image_rect_raw": "mono8",
}
KINECT = {"/rgb/image_raw": "bgra8", "/rgb_to_depth/image_raw": "bgra8", "/ir/image_raw": "mono16"}
STEREO = {"/left/image": "rgb8", "/right/image": "rgb8"}


@pytest.mark.parametrize(
    ("topics", "wanted", "chosen"),
    [
        (REALSENSE, None, f"{TOPIC}/compressed"),
        (REALSENSE, TOPIC[1:], f"{TOPIC}/compressed"),
        (REALSENSE | {TOPIC: "rgb8"}, None, TOPIC),
        (REALSENSE | {TOPIC: "rgb8"}, f"{TOPIC}/compressed", f"{TOPIC}/compressed"),
        (REALSENSE, "/camera/infra1/image_rect_raw", "/camera/infra1/image_rect_raw"),
        (KINECT, None, "/rgb/image_raw"),
        (STEREO, "right/image", "/right/image"),
        ({"/depth_camera/image": "rgb8", "/depth_camera/range": "32FC1"}, None, "/depth_camera/image"),
        ({"/flir/first/image": "mono8"}, None, "/flir/first/image"),
        ({"image": "rgb8"}, "/image", "image"),
    ],
)
def test_topic_choice(tmp_path, pictures, topics, wanted, chosen):
    stream = open_image_stream(make_bag(tmp_path, "mcap-none", pictures[:2], topics), wanted)
    assert (stream.topic, stream.compressed) == (chosen, chosen.endswith("/compressed"))
    for _ in range(2):
        assert [(time, message.header.stamp.sec) for time, message in stream] == [(1000, 100), (1001, 101)]


@pytest.mark.parametrize(
    ("topics", "wanted", "cause"),
    [
        (STEREO, None, "several colour image topics"),
        (STEREO, "/nope", "no images on /nope"),
        (REALSENSE, "/camera/depth/image_rect_raw", "is depth"),
        ({"/depth/image": "mono16", "/ir/image": "mono8"}, None, "no colour image topic"),
    ],
)
def test_a_wrong_or_unclear_topic_lists_those_present(tmp_path, pictures, topics, wanted, cause):
    with pytest.raises(InputError, match=cause) as error:
        read_frames(make_bag(tmp_path, "mcap-none", pictures[:1], topics), wanted)
    assert str(error.value).endswith(", ".join(sorted(topics)))


@pytest.mark.parametrize("kind", ["mcap-none", "mcap-zstd", "ros1-none", "rosbag2-sqlite3-none", "rosbag2-mcap-file"])
def test_memory_does_not_grow_with_the_bag(tmp_path, pictures, kind):
    peaks = []
    for count in (300, 1200):
        bag = make_bag(tmp_path, kind, [pictures[0]] * count, {TOPIC: "rgb8"}, name=f"of{count}")
        tracemalloc.start()
        assert sum(1 for _ in read_frames(bag)) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 900 * pictures[0].nbytes / 20


def test_a_realsense_sdk_recording(shared_data, read):
    bag = shared_data / "recordings/realsense/single_depth_color_640x480.bag"
    (frame,), problems = read(bag)
    assert (frame.rgb.shape, problems) == ((480, 640, 3), [])
    red, _, blue = frame.rgb[200, 100].astype(int)
    assert red > blue + 40  # the wall is yellow
    with pytest.raises(InputError, match=r"is depth.*Color_0"):
        read_frames(bag, "/device_0/sensor_0/Depth_0/image/data")


def test_bags_from_rosbag2s_own_recorder_read_as_in_rosbags(shared_data):
    bags = [path.parent for path in (shared_data / "recordings/rosbag2").rglob("metadata.yaml")]
    assert len(bags) == 6
    for bag in bags:
        with pytest.raises(InputError, match="no image topic with messages; its topics are"):
            read_frames(bag)
        for file in [*map(McapStorage, bag.glob("*.mcap")), *map(SqliteStorage, bag.glob("*.db3"))]:
            ours = [(time, bytes(data)) for _, time, data in file.messages(set(file.topics))]
            with rosbag2.Reader(file.path) as reader:
                assert sorted(ours) == sorted((time, data) for _, time, data in reader.messages()) != []
