"""RGB-D frames from a bag, and to one."""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from perception_core.camera.assembler import RgbdAssembler, RgbdPair
from perception_core.camera.decode import DEPTH_PREFIX
from perception_core.camera.lens import Lens
from perception_core.camera.profile import info_topic, load_camera
from perception_core.camera.rgbd import RgbdFrame
from perception_core.errors import FrameError, InputError
from perception_core.frames import TransformBuffer
from perception_core.geometry import Floats
from perception_core.recordings.frame import OnProblem, log_problem
from perception_core.recordings.messages import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, build, build_header, build_tf
from perception_core.recordings.rgbd_stream import RgbdStream, Role
from perception_core.recordings.writer import color_message, write_messages
from perception_core.stamps import NANOSECONDS

DEFAULT_FRAME = "camera_color_optical_frame"


def read_rgbd(
    path: Path,
    color_topic: str | None = None,
    depth_topic: str | None = None,
    world: str | None = None,
    on_problem: OnProblem = log_problem,
    fixed: Mapping[str, Floats] | None = None,
) -> Iterator[RgbdFrame]:
    """Stream a bag's colour with its depth, and with the camera's pose in the TF frame `world` if one is named.

    Poses in `fixed` win over TF. This call raises InputError unless the bag gives a frame. Damage and lost pairs are
    told to `on_problem`, a line for each run of one cause, and skipped.
    """
    frames = _Reading(RgbdStream(Path(path), color_topic, depth_topic), world or "", fixed, on_problem).frames()
    return chain([next(frames)], frames)


class _Reading:
    def __init__(
        self, stream: RgbdStream, world: str, fixed: Mapping[str, Floats] | None, on_problem: OnProblem
    ) -> None:
        self._stream, self._on_problem, self._transforms = stream, on_problem, TransformBuffer()
        self._assembler = RgbdAssembler(stream.color.name, self._transforms, world, fixed, self._skip)
        # Until a frame comes, problems are held back: if none does, the error says it all.
        self._held: dict[str, None] | None = {}
        self._cause = ""

    def frames(self) -> Iterator[RgbdFrame]:
        for pair in self._pairs():
            try:
                frame = pair.frame()
            except FrameError as error:
                self._skip(str(error))
                continue
            for problem in self._held or ():
                self._on_problem(problem)
            self._held, self._cause = None, ""
            yield frame
        if self._held is not None:
            cause = self._cause or self._assembler.why_unpaired(after=1) or next(iter(self._held), "it has no pair")
            raise InputError(f"{self._stream.path} gives no RGB-D frame: {cause}")

    def _pairs(self) -> Iterator[RgbdPair]:
        color, depth = self._stream.color.name, self._stream.depth.name
        for role, log_time_ns, message in self._stream.messages(self._tell):
            now = log_time_ns / NANOSECONDS
            if role in (Role.TF, Role.TF_STATIC):
                self._transforms.add_message(message, static=role is Role.TF_STATIC)
            elif role in (Role.COLOR_INFO, Role.DEPTH_INFO):
                self._assembler.add_info(color if role is Role.COLOR_INFO else depth, message)
            else:
                self._assembler.add_image(color if role is Role.COLOR else depth, message, now)
            yield from self._assembler.take(now)
        yield from self._assembler.take(math.inf)

    def _skip(self, cause: str) -> None:
        if cause != self._cause:
            self._cause = cause
            self._tell(f"{self._stream.path}: frames skipped: {cause}")

    def _tell(self, problem: str) -> None:
        if self._held is None:
            self._on_problem(problem)
        else:
            self._held[problem] = None


def write_rgbd_bag(path: Path, frames: Iterable[RgbdFrame], world: str = "world", compressed: bool = False) -> None:
    """Write the new folder `path` on realsense-ros's topics, with the poses that frames have on /tf.

    Depth is rounded to millimetres. If `compressed`, colour is JPEG and depth is PNG.
    """
    write_messages(path, _messages(frames, world, compressed))


def _messages(frames: Iterable[RgbdFrame], world: str, compressed: bool) -> Iterator[tuple[str, int, Any]]:
    camera, last_ns = load_camera("realsense"), -1
    color_topic = camera.color_topic + ("/compressed" if compressed else "")
    depth_topic = camera.depth_topic + ("/compressedDepth" if compressed else "")
    for index, frame in enumerate(frames):
        if not 0 <= frame.time < 2**31 or (stamp_ns := _nanoseconds(frame.time)) <= last_ns:
            raise InputError(f"frame {index} has the time {frame.time}; give rising times in seconds, from 0 on")
        if frame.depth.shape != frame.rgb.shape[:2]:
            raise InputError(f"frame {index} has depth {frame.depth.shape} for colour {frame.rgb.shape}; register it")
        header, last_ns = build_header(stamp_ns, frame.frame_id or DEFAULT_FRAME), stamp_ns
        if frame.world_T_camera is not None:
            yield "/tf", stamp_ns, build_tf(build_header(stamp_ns, world), header.frame_id, frame.world_T_camera)
        info = info_message(header, frame.lens, frame.depth.shape)
        yield info_topic(color_topic), stamp_ns, info
        yield info_topic(depth_topic), stamp_ns, info
        yield color_topic, stamp_ns, color_message(header, frame.rgb, index, compressed)
        yield depth_topic, stamp_ns, depth_message(header, frame.depth, compressed)


def _nanoseconds(seconds: float) -> int:
    """In two parts, since today's date in nanoseconds is past a float's precision."""
    whole, rest = divmod(float(seconds), 1)
    return int(whole) * NANOSECONDS + round(rest * NANOSECONDS)


def info_message(header: Any, lens: Lens, shape: tuple[int, ...]) -> Any:
    matrices = lens.matrix, np.eye(3), np.column_stack([lens.matrix, np.zeros(3)])
    arrays = (np.array(values, float).ravel() for values in (lens.distortion, *matrices))
    whole = build("sensor_msgs/msg/RegionOfInterest", 0, 0, 0, 0, False)
    return build(CAMERA_INFO, header, shape[0], shape[1], lens.model, *arrays, 0, 0, whole)


def depth_message(header: Any, depth: NDArray[np.float32], compressed: bool = False) -> Any:
    rounded = np.rint(depth * 1000)
    millimetres = np.ascontiguousarray(np.where((rounded > 0) & (rounded < 2**16), rounded, 0), "<u2")
    if compressed:
        content = bytes(DEPTH_PREFIX.size) + cv2.imencode(".png", millimetres)[1].tobytes()
        return build(COMPRESSED_IMAGE, header, "16UC1; compressedDepth png", np.frombuffer(content, np.uint8))
    height, width = depth.shape
    return build(IMAGE, header, height, width, "16UC1", 0, 2 * width, millimetres.reshape(-1).view(np.uint8))
