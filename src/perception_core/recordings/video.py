"""Video files, through PyAV: unlike cv2.VideoCapture it tells which frames are damaged, and it prints nothing."""

import heapq
from collections.abc import Generator, Iterator
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import VideoReformatter

from perception_core.camera.decode import MAX_PIXELS, check_size
from perception_core.errors import FrameError, InputError
from perception_core.recordings.frame import Frame, OnProblem, cut_short, skipped

_DURATION_TOLERANCE_S = 0.25


def video_frames(path: Path, on_problem: OnProblem) -> Generator[Frame, None, None]:
    try:
        # The prefix keeps a colon in the name from being read as a protocol.
        container = av.open(f"file:{path}", metadata_errors="replace", options={"protocol_whitelist": "file"})
    except OSError:
        raise
    except av.FFmpegError as error:
        raise InputError(f"{path} is not a video, or its recording was never finished ({error.strerror})") from error
    with container:
        stream = _color_stream(path, container)
        reformatter = VideoReformatter()
        first_tick, tick_ns = stream.start_time or 0, float((stream.time_base or 0) * 10**9)
        index = -1
        for index, picture in enumerate(_pictures(path, container, stream, on_problem)):
            if picture is None or picture.is_corrupt:
                on_problem(skipped(path, index, "its data is corrupt"))
                continue
            rgb = reformatter.reformat(picture, format="rgb24").to_ndarray()
            if quarter_turns := round(picture.rotation / 90):
                rgb = np.rot90(rgb, quarter_turns)
            stamp_ns = None if picture.pts is None else round((picture.pts - first_tick) * tick_ns)
            yield Frame(str(path), index, stamp_ns, np.require(rgb, np.uint8, ["C", "W"]))
        if index < 0:
            raise InputError(f"{path} holds no video frame")


def _color_stream(path: Path, container: InputContainer) -> av.VideoStream:
    """The first video track that is neither cover art nor an Azure Kinect's depth or infrared."""
    for stream in container.streams.video:
        if stream.disposition & Disposition.attached_pic or stream.metadata.get("title") in ("DEPTH", "IR"):
            continue
        if stream.codec_context is None or not stream.width:
            raise InputError(f"{path}: its video track is damaged or in an unknown codec; convert it to H.264")
        try:
            check_size(stream.width, stream.height)
        except FrameError as error:
            raise InputError(f"{path}: {error}") from error
        # Few threads: a corrupt frame near the end takes with it the frames still inside the other threads.
        stream.thread_type, stream.thread_count = "AUTO", 3
        stream.codec_context.options = {"err_detect": "explode", "max_pixels": str(MAX_PIXELS)}
        return stream
    raise InputError(f"{path} has no colour video track")


def _pictures(
    path: Path, container: InputContainer, stream: av.VideoStream, on_problem: OnProblem
) -> Iterator[av.VideoFrame | None]:
    """Pictures in display order, with None in the place of each that the decoder lost."""
    awaited: list[int] = []  # a heap of the display times of the packets that have not come back as pictures
    damaged = False
    for packet in _packets(path, container, stream, on_problem):
        if packet is not None and packet.pts is not None and not packet.is_discard:
            heapq.heappush(awaited, packet.pts)
        try:
            pictures = [] if packet is not None and packet.is_corrupt else stream.decode(packet)
            damaged |= packet is not None and packet.is_corrupt
        except av.FFmpegError:
            pictures, damaged = [], True
        for picture in pictures:
            if damaged and picture.pts is not None and picture.pts not in awaited:
                continue  # it came out of order, and was counted as lost
            while awaited and picture.pts is not None and awaited[0] <= picture.pts:
                # A sound file may also have packets that show nothing, such as the second field of a frame.
                if heapq.heappop(awaited) < picture.pts and damaged:
                    yield None
            yield picture
    yield from [None] * len(awaited)


def _packets(
    path: Path, container: InputContainer, stream: av.VideoStream, on_problem: OnProblem
) -> Iterator["av.Packet | None"]:
    """The stream's packets, then None to drain the decoder. Reports a file that ends before its header says."""
    count, end_s, failed = 0, 0.0, False
    try:
        for packet in container.demux():
            if not stream.frames and packet.pts is not None and packet.time_base:
                end_s = max(end_s, (packet.pts + (packet.duration or 0)) * float(packet.time_base))
            if packet.size and packet.stream_index == stream.index:
                # AVI counts dropped frames too, and its clock ticks once a frame.
                count = (packet.dts or 0) + 1 if container.format.name == "avi" else count + 1
                yield packet
    except av.FFmpegError:
        failed = True
    yield None
    declared_s = (container.duration or 0) / av.time_base
    if failed or (count < stream.frames if stream.frames else end_s < declared_s - _DURATION_TOLERANCE_S):
        on_problem(cut_short(path))
