"""The TF topics, read into the library's buffer only when a pose is asked for."""

from contextlib import suppress

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage

from perception.ros.polled import Polled
from perception_core.errors import InputError
from perception_core.frames import TransformBuffer
from perception_core.geometry import Floats

STATIC_TOPIC, MOVING_TOPIC = "/tf_static", "/tf"
STATIC_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# Half a second of a 1 kHz publisher, which outlasts any camera's latency.
MOVING_QOS = QoSProfile(depth=500)


class LiveTransforms(TransformBuffer):
    def __init__(self, node: Node, static_topic: str, moving_topic: str = "") -> None:
        super().__init__()
        self._static = Polled(node, TFMessage, static_topic, STATIC_QOS)
        self._moving = Polled(node, TFMessage, moving_topic, MOVING_QOS) if moving_topic else None

    def close(self) -> None:
        self._static.close()
        if self._moving is not None:
            self._moving.close()

    def pose(self, base: str, frame: str, time: float | None = None) -> Floats:
        with self._lock:
            for message in self._static.take():
                self.add_message(message, static=True)
            if self._moving is not None:
                # A fixed camera never pays for decoding a moving arm's transforms.
                with suppress(InputError):
                    return super().pose(base, frame)
                for message in self._moving.take():
                    self.add_message(message, static=False)
            return super().pose(base, frame, time)
