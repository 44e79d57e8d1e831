"""A cup's position, from its outline and the depth of the table around it."""

import time
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from perception.ros.convert import to_seconds
from perception.ros.polled import Polled
from perception_core.camera.decode import decode_depth
from perception_core.camera.lens import Lens
from perception_core.camera.rgbd import is_aligned
from perception_core.errors import FrameError
from perception_core.liquid.place import CupPlace, Support, find_support, locate_cup
from perception_core.liquid.reading import LevelReading

_PERIOD = 0.1
_OLDEST_DEPTH = 1.0


class CupLocator:
    """The table stands still, so any recent depth frame serves, and few are decoded."""

    def __init__(self, node: Node, topic: str) -> None:
        self._input = Polled(node, Image, topic) if topic else None
        self._depth: Any = None
        self._support: Support | str = ""
        self._due = 0.0

    def close(self) -> None:
        if self._input is not None:
            self._input.close()

    def locate(self, reading: LevelReading, lens: Lens, header: Header, shape: tuple[int, ...]) -> CupPlace:
        """Raises FrameError."""
        if self._input is None:
            raise FrameError("the camera's profile names no depth_topic")
        if reading.cup_box is None:
            self._due = 0.0
            raise FrameError("no cup is in sight")
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + _PERIOD
            *_, self._depth = self._depth, *self._input.take()
            try:
                self._require_paired(header, shape, self._input.topic)
                self._support = find_support(decode_depth(self._depth), lens, reading.cup_box)
            except FrameError as error:
                self._support = str(error)
        if isinstance(self._support, str):
            raise FrameError(self._support)
        return locate_cup(reading, lens, self._support)

    def _require_paired(self, header: Header, shape: tuple[int, ...], topic: str) -> None:
        if (depth := self._depth) is None:
            raise FrameError(f"no depth arrives on {topic}")
        if not is_aligned(depth, header.frame_id, shape):
            raise FrameError(f"{topic} is not aligned with the colour picture: its frame or size differs")
        if abs(offset := to_seconds(header.stamp) - to_seconds(depth.header.stamp)) > _OLDEST_DEPTH:
            raise FrameError(f"the newest depth on {topic} is {offset:.0f} s from the colour")
