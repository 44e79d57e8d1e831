import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from perception_core.errors import InputError
from perception_core.recordings.bags import open_image_stream
from perception_core.recordings.messages import COMPRESSED_IMAGE, IMAGE, typestore
from perception_core.recordings.reader import Frame
from perception_core.recordings.writer import write_bag


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.parametrize("name", ["bag", "a#b?/50%41 ü/c#%42.v2"])
def test_raw_frames_come_back_unchanged(tmp_path, pictures, storage, name, read):
    written = [Frame("", number, number * 40_000_001, rgb[:, ::-1], "lens") for number, rgb in enumerate(pictures)]
    write_bag(tmp_path / name, written, "camera/image", storage)
    frames, problems = read(tmp_path / name, "/camera/image")
    assert [(f.index, f.stamp_ns, f.frame_id) for f in frames] == [(f.index, f.stamp_ns, "lens") for f in written]
    np.testing.assert_array_equal([frame.rgb for frame in frames], pictures[:, :, ::-1])
    assert problems == []
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.parametrize("topic", ["/image", "/image/compressed"])
def test_jpeg_goes_on_the_compressed_topic(tmp_path, storage, topic, read):
    orange = np.full((16, 16, 3), (230, 120, 20), np.uint8)
    write_bag(tmp_path / "bag", [Frame("", 0, None, orange)], topic, storage, compressed=True)
    with AnyReader([tmp_path / "bag"]) as bag:
        assert [(c.topic, c.msgtype) for c, _, _ in bag.messages()] == [
            ("/image/compressed", "sensor_msgs/msg/CompressedImage")
        ]
    np.testing.assert_allclose(read(tmp_path / "bag", topic)[0][0].rgb.astype(int), orange, atol=2)


@pytest.mark.parametrize("name", [IMAGE, COMPRESSED_IMAGE])
def test_the_message_types_are_jazzys(name):
    assert typestore().hash_rihs01(name) == get_typestore(Stores.ROS2_JAZZY).hash_rihs01(name)


def test_log_times_rise_whatever_the_stamps(tmp_path, pictures):
    write_bag(tmp_path / "bag", [Frame("", 0, stamp, pictures[0]) for stamp in (None, None, 10**9, 5)], "/image")
    assert [time for time, _ in open_image_stream(tmp_path / "bag")] == [0, 33_333_333, 10**9, 1_033_333_333]


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "bag").write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        write_bag(tmp_path / "bag", [], "/image")
    assert (tmp_path / "bag").read_text() == "mine"


@pytest.mark.parametrize(
    ("topic", "storage", "cause"),
    [("/image", "mcap", "give uint8"), ("/my image", "mcap", "not a ROS topic"), ("/image", "zip", "mcap or sqlite3")],
)
def test_a_failed_write_leaves_nothing(tmp_path, pictures, topic, storage, cause):
    with pytest.raises(InputError, match=cause):
        write_bag(tmp_path / "bag", [Frame("", 0, 0, pictures[0]), Frame("", 1, 1, pictures[1] / 255)], topic, storage)
    assert list(tmp_path.iterdir()) == []
