"""Where a fixed camera stands in the arm's base frame."""

from contextlib import suppress

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage

from perception.ros.arm.names import driver_name
from perception.ros.convert import pose_matrix
from perception.ros.polled import Polled
from perception_core.arm.cell import Cell
from perception_core.errors import InputError
from perception_core.frames import StaticFrames
from perception_core.geometry import Floats

STATIC_TOPIC = "/tf_static"
STATIC_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class FixedFrames:
    """A cell's target of the frame's name, or else /tf_static."""

    def __init__(self, node: Node, cell: Cell, base: str, simulated: bool) -> None:
        self._cell, self._base, self._frames = cell, base, StaticFrames()
        self._input = Polled(node, TFMessage, driver_name(STATIC_TOPIC, simulated), STATIC_QOS)
        self.close = self._input.close

    def pose(self, frame: str) -> Floats:
        """Raises InputError, naming the frame that is missing."""
        if frame in self._cell.targets:
            return self._cell.target(frame)
        for link in (link for message in self._input.take() for link in message.transforms):
            with suppress(InputError):  # Another node's bad transform matters only if our chain needs it.
                pose = pose_matrix(link.transform.translation, link.transform.rotation)
                self._frames.add(link.header.frame_id, link.child_frame_id, pose)
        return self._frames.pose(self._base, frame)
