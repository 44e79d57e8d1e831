"""Write frames to a rosbag2 bag."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
import simplejpeg
from numpy.typing import NDArray
from rosbags.rosbag2 import StoragePlugin, Writer

from perception_core.errors import InputError
from perception_core.recordings.frame import Frame
from perception_core.recordings.messages import COMPRESSED_IMAGE, IMAGE, build, build_header, typestore

JPEG_QUALITY = 95
DEFAULT_PERIOD_NS = 10**9 // 30

_STORAGES = {"mcap": StoragePlugin.MCAP, "sqlite3": StoragePlugin.SQLITE3}


def write_bag(
    path: Path,
    frames: Iterable[Frame],
    topic: str,
    storage: Literal["mcap", "sqlite3"] = "mcap",
    compressed: bool = False,
) -> None:
    """Write `frames` to the new folder `path` as `rgb8` on `topic`, or if `compressed` as JPEG on `topic`/compressed.

    A frame with no stamp, or one not later than the last, is logged 1/30 s after the last. The bag appears only once
    it is complete.
    """
    topic = "/" + topic.removeprefix("/")
    if not re.fullmatch(r"(/[A-Za-z_][A-Za-z0-9_]*)+", topic):
        raise InputError(f"{topic!r} is not a ROS topic name; give one like /camera/color/image_raw")
    if compressed:
        topic = topic.removesuffix("/compressed") + "/compressed"
    write_messages(path, _frame_messages(frames, topic, compressed), storage)


def write_messages(path: Path, messages: Iterable[tuple[str, int, Any]], storage: str = "mcap") -> None:
    """Write (topic, log time in ns, message) to the new folder `path`, which appears only once it is complete."""
    path = Path(path)
    if os.path.lexists(path):
        raise InputError(f"{path} exists already; remove it or choose another name")
    if storage not in _STORAGES:
        raise InputError(f"unknown bag storage {storage!r}; choose {' or '.join(_STORAGES)}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # rosbags puts the path in an SQLite URI unescaped, where %, ? and # would send the data elsewhere.
        beside = None if re.search("[%?#]", str(path.parent.absolute())) else path.parent.absolute()
        with tempfile.TemporaryDirectory(prefix=".perception-", dir=beside) as scratch:
            draft = Path(scratch, re.sub("[%?#]", "_", path.name).lstrip(".") or "bag")
            with Writer(draft, version=8, storage_plugin=_STORAGES[storage]) as writer:
                connections = {}
                for topic, log_time_ns, message in messages:
                    kind = message.__msgtype__
                    if topic not in connections:
                        connections[topic] = writer.add_connection(topic, kind, typestore=typestore())
                    writer.write(connections[topic], log_time_ns, typestore().serialize_cdr(message, kind))
            shutil.move(draft, path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error


def color_message(header: Any, rgb: NDArray[np.uint8], index: int, compressed: bool) -> Any:
    rgb = np.ascontiguousarray(rgb)
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or not rgb.size:
        raise InputError(f"frame {index} is {rgb.dtype} {rgb.shape}; give uint8 (height, width, 3)")
    if compressed:
        jpeg = simplejpeg.encode_jpeg(rgb, JPEG_QUALITY)
        return build(COMPRESSED_IMAGE, header, "rgb8; jpeg compressed bgr8", np.frombuffer(jpeg, np.uint8))
    height, width, _ = rgb.shape
    return build(IMAGE, header, height, width, "rgb8", 0, 3 * width, rgb.reshape(-1))


def _frame_messages(frames: Iterable[Frame], topic: str, compressed: bool) -> Iterator[tuple[str, int, Any]]:
    log_time_ns = -DEFAULT_PERIOD_NS
    for frame in frames:
        in_order = frame.stamp_ns is not None and frame.stamp_ns > max(log_time_ns, -1)
        log_time_ns = (frame.stamp_ns or 0) if in_order else log_time_ns + DEFAULT_PERIOD_NS
        header = build_header(log_time_ns if frame.stamp_ns is None else frame.stamp_ns, frame.frame_id)
        yield topic, log_time_ns, color_message(header, frame.rgb, frame.index, compressed)
