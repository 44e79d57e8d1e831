import os
import subprocess
import sys

import cv2
import numpy as np
import pytest

from perception_core.errors import InputError
from perception_core.recordings.reader import Frame, read_frames
from perception_core.recordings.writer import write_bag


def save(path, rgb):
    path.write_bytes(cv2.imencode(".png", rgb[..., ::-1])[1].tobytes())
    return path


def test_an_image_is_one_frame(tmp_path, pictures, read):
    path = save(tmp_path / "tuch ü 布 100%d.PNG", pictures[0])
    (frame,), problems = read(path)
    assert (frame.source, frame.index, frame.stamp_ns, problems) == (str(path), 0, None, [])
    np.testing.assert_array_equal(frame.rgb, pictures[0])


def test_a_folder_is_read_in_natural_order(tmp_path, pictures, read):
    names = ["1.png", "rgb_2.png", "RGB_3.Png", "rgb_10.png"]
    for name in [*names, "._rgb_1.png", "notes.txt"]:
        save(tmp_path / name, pictures[0])
    (tmp_path / "inner.png").mkdir()
    frames, problems = read(tmp_path)
    assert [(frame.source, frame.index) for frame in frames] == [(str(tmp_path / name), 0) for name in names]
    assert problems == []


def test_bad_files_in_a_folder_are_each_reported_once(tmp_path, pictures, read):
    (tmp_path / "0.png").write_bytes(b"")
    (tmp_path / "1.jpg").write_bytes(b"not an image")
    (tmp_path / "2.png").symlink_to("gone.png")
    (tmp_path / "3.mp4").write_bytes(b"not a video")
    good = save(tmp_path / "4.png", pictures[0])
    frames, problems = read(tmp_path)
    assert [frame.source for frame in frames] == [str(good)]
    assert len(problems) == 4
    assert all(f"{tmp_path}/{number}." in problem for number, problem in enumerate(problems))


def test_unrelated_bags_in_a_folder_are_separate_sources(tmp_path, pictures, read):
    for name in ("fold", "lift"):
        write_bag(tmp_path / name, [Frame("", 0, None, pictures[0])], "/image")
        (tmp_path / name / f"{name}.mcap").rename(tmp_path / f"{name}.mcap")
    frames, _ = read(tmp_path)
    assert [(frame.source, frame.index) for frame in frames] == [(f"{tmp_path}/{n}.mcap", 0) for n in ("fold", "lift")]


def test_problems_are_logged_by_default(tmp_path, pictures, caplog):
    save(tmp_path / "a.png", pictures[0])
    (tmp_path / "b.png").write_bytes(b"junk")
    assert len(list(read_frames(tmp_path))) == 1
    assert [record.levelname for record in caplog.records if "b.png" in record.message] == ["WARNING"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("missing.png", None, "No such file"),
        ("empty.mp4", b"", "is empty"),
        ("notes.txt", b"text", "give an image"),
        ("junk.jpg", b"text", "not a JPEG"),
        ("junk.mp4", b"text", "not a video"),
        ("junk.mcap", b"text", "not an MCAP"),
        ("junk.db3.zstd", b"\x28\xb5\x2f\xfd text", "not an MCAP"),
        ("junk.db3", b"SQLite format 3\0 text", "cut short or damaged"),
        ("junk.bag", b"#ROSBAG V2.0\n text", "cut short or damaged"),
        ("metadata.yaml", b"text", "not a bag"),
    ],
)
def test_a_bad_input_is_refused_by_the_call_in_one_line(tmp_path, name, content, cause, capfd):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause) as error:
        read_frames(tmp_path / name)
    assert name in str(error.value)
    assert "\n" not in str(error.value)
    assert capfd.readouterr().err == ""


def test_a_folder_without_a_good_frame_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no image, video or bag"):
        read_frames(tmp_path)
    (tmp_path / "a.png").write_bytes(b"junk")
    with pytest.raises(InputError, match=r"no readable frame.*a\.png"):
        read_frames(tmp_path, on_problem=pytest.fail)


def test_a_pipe_is_refused_without_waiting_on_it(tmp_path):
    os.mkfifo(tmp_path / "pipe.png")
    with pytest.raises(InputError, match="not a regular file"):
        read_frames(tmp_path / "pipe.png")


def test_reading_an_image_loads_no_bag_or_video_library(tmp_path, pictures):
    script = (
        "import sys; from perception_core.recordings.reader import read_frames; list(read_frames(sys.argv[1])); "
        "print(*{'rosbags', 'av', 'zstandard', 'sqlite3', 'rclpy'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, save(tmp_path / "a.png", pictures[0])]
    assert subprocess.check_output(command, text=True).strip() == ""


def test_subfolders_are_read_too_bags_included(tmp_path):
    (tmp_path / "b/deep").mkdir(parents=True)
    (tmp_path / ".hidden").mkdir()
    for name in ("z.png", "b/deep/a.png", ".hidden/a.png"):
        cv2.imwrite(str(tmp_path / name), np.zeros((4, 4, 3), np.uint8))
    write_bag(tmp_path / "a", read_frames(tmp_path / "z.png"), "/image")
    (tmp_path / "b/loop").symlink_to(tmp_path)
    sources = [frame.source for frame in read_frames(tmp_path, on_problem=pytest.fail)]
    assert sources == [str(tmp_path / name) for name in ("z.png", "a", "b/deep/a.png")]
