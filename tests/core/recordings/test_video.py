from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from av.video.reformatter import ColorRange

from perception_core.errors import InputError
from perception_core.recordings.reader import read_frames

COUNT = 30
CONTAINERS = [("mp4", "libx264"), ("mkv", "libx264"), ("avi", "mjpeg"), ("avi", "mpeg4"), ("webm", "libvpx-vp9")]


def picture(number):
    """Its number is the blue level at the top left, and the noise gives each frame bytes to damage."""
    rgb = np.random.default_rng(number).integers(0, 256, (64, 96, 3), np.uint8)
    rgb[:32, :32] = (200, 30, 8 * number)
    return rgb


def assert_true_indexes(frames):
    assert [frame.index for frame in frames] == [round(frame.rgb[8:24, 8:24, 2].mean() / 8) for frame in frames]


def write_video(path, codec="libx264", rotation=0, ticks=range(COUNT), options=None, title=None):
    with av.open(f"file:{path}", "w", options={"movflags": "faststart"} if path.suffix == ".mp4" else {}) as container:
        stream = container.add_stream(codec, 10, options or {"g": "5"}, width=96, height=64, bit_rate=2_000_000)
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if rotation:
            stream.set_display_rotation(rotation)
        if title:
            stream.metadata["title"] = title
        for number, tick in enumerate(ticks):
            frame = av.VideoFrame.from_ndarray(picture(number), "rgb24")
            frame.pts = tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(("suffix", "codec"), CONTAINERS)
def test_every_frame_arrives_in_order_with_its_time(tmp_path, suffix, codec, read):
    frames, problems = read(write_video(tmp_path / f"gießen %03d 50%.{suffix}", codec))
    assert [frame.stamp_ns for frame in frames] == [number * 10**8 for number in range(COUNT)]
    assert_true_indexes(frames)
    assert frames[0].rgb[16, 16, 0] > 180
    assert all(frame.rgb.flags.c_contiguous and frame.rgb.flags.writeable for frame in frames)
    assert problems == []


def test_a_colon_in_a_relative_name_is_not_a_protocol(tmp_path, monkeypatch, read):
    monkeypatch.chdir(tmp_path)
    assert len(read(write_video(Path("run:1.mp4")))[0]) == COUNT


@pytest.mark.parametrize(("suffix", "codec"), CONTAINERS)
def test_a_varying_frame_rate_is_not_damage(tmp_path, suffix, codec, read):
    frames, problems = read(write_video(tmp_path / f"a.{suffix}", codec, ticks=[0, 1, 2, 7, 8, 20]))
    assert [(frame.index, frame.stamp_ns // 10**8) for frame in frames] == list(enumerate([0, 1, 2, 7, 8, 20]))
    assert problems == []


@pytest.mark.parametrize("rotation", [90, 180, -90])
def test_phone_rotation_is_applied(tmp_path, rotation, read):
    frame = read(write_video(tmp_path / "a.mov", rotation=rotation))[0][0]
    corner = {90: (-16, 16), 180: (-16, -16), -90: (16, -16)}[rotation]  # FFmpeg's angles run anticlockwise
    assert frame.rgb.shape == ((64, 96, 3) if rotation == 180 else (96, 64, 3))
    np.testing.assert_allclose(frame.rgb[corner].astype(int), (200, 30, 0), atol=12)


@pytest.mark.parametrize(
    ("suffix", "codec", "options"), [("avi", "mjpeg", None), ("mp4", "libx264", {"g": "1"}), ("mov", "mjpeg", None)]
)
@pytest.mark.parametrize("bad", [0, 11, COUNT - 1])
def test_a_corrupt_frame_leaves_a_gap(tmp_path, suffix, codec, options, bad, read):
    path = write_video(tmp_path / f"a.{suffix}", codec, options=options)
    with av.open(path) as container:
        packet = [bytes(packet) for packet in container.demux()][bad]
    path.write_bytes(path.read_bytes().replace(packet, bytes(len(packet))))
    frames, problems = read(path)
    assert [frame.index for frame in frames] == [number for number in range(COUNT) if number != bad]
    assert_true_indexes(frames)
    assert problems == [f"{path}: frame {bad} skipped: its data is corrupt"]


def test_indexes_stay_true_after_a_lost_key_frame(tmp_path, read):
    path = write_video(tmp_path / "a.mp4")
    with av.open(path) as container:
        packet = [bytes(packet) for packet in container.demux() if packet.is_keyframe][2]
    path.write_bytes(path.read_bytes().replace(packet, bytes(len(packet))))
    frames, problems = read(path)
    assert len(frames) + len(problems) == COUNT > len(frames)
    assert frames[-1].index == COUNT - 1
    assert_true_indexes(frames[-10:])


@pytest.mark.parametrize(("suffix", "codec"), CONTAINERS)
def test_a_cut_video_is_read_as_far_as_it_goes(tmp_path, suffix, codec, read):
    path = write_video(tmp_path / f"a.{suffix}", codec)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    frames, problems = read(path)
    assert COUNT // 2 <= len(frames) < COUNT
    assert_true_indexes(frames[:-3])
    assert sum("cut short" in problem for problem in problems) == 1


def test_a_depth_track_is_not_colour(tmp_path):
    with pytest.raises(InputError, match="no colour video track"):
        read_frames(write_video(tmp_path / "a.mkv", title="DEPTH"))


def test_a_folder_reads_its_videos(tmp_path, read):
    paths = [write_video(tmp_path / name, ticks=range(2)) for name in ("take2.MP4", "take10.mkv")]
    assert [(frame.source, frame.index) for frame in read(tmp_path)[0]] == [(str(p), n) for p in paths for n in (0, 1)]


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("recordings/azure_kinect/recording.mkv", 1),
        ("liquid/pour_video/example_video.mp4", 438),
        ("articulation/book/book01.avi", 380),
    ],
)
def test_real_videos_agree_with_opencv(shared_data, name, count):
    capture = cv2.VideoCapture(str(shared_data / name))
    for frame in read_frames(shared_data / name, on_problem=pytest.fail):
        assert cv2.absdiff(frame.rgb, cv2.cvtColor(capture.read()[1], cv2.COLOR_BGR2RGB)).mean() < 3
    assert frame.index == count - 1


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv420p10le"])
@pytest.mark.parametrize("color_range", [ColorRange.MPEG, ColorRange.JPEG])
def test_hd_colours_follow_the_files_own_tags(tmp_path, pixel_format, color_range, read):
    green = av.VideoFrame.from_ndarray(np.full((64, 96, 3), (20, 200, 40), np.uint8), "rgb24")
    with av.open(tmp_path / "a.mp4", "w") as container:
        stream = container.add_stream("libx264", 10, width=96, height=64, pix_fmt=pixel_format)
        stream.colorspace, stream.color_range = 1, color_range  # BT.709
        frame = green.reformat(format=pixel_format, dst_colorspace="ITU709", dst_color_range=color_range)
        container.mux(stream.encode(frame) + stream.encode())
    np.testing.assert_allclose(read(tmp_path / "a.mp4")[0][0].rgb[32, 48].astype(int), (20, 200, 40), atol=4)
