"""Recorded messages, published under bag/."""

from dataclasses import is_dataclass
from typing import Any

import numpy as np
from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from tf2_msgs.msg import TFMessage

from perception.ros.bag_topics import COLOR_TOPIC, DEPTH_TOPIC, MOVING_TOPIC, STATIC_TOPIC
from perception.ros.convert import byte_array
from perception.ros.transforms import MOVING_QOS
from perception_core.camera.profile import info_topic
from perception_core.recordings.rgbd_stream import Role

_INFO_OF = {Role.COLOR: Role.COLOR_INFO, Role.DEPTH: Role.DEPTH_INFO}
_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class ReplayOutput:
    """With no word on the depth, it offers the colour alone."""

    def __init__(self, node: Node, color_compressed: bool, depth_compressed: bool | None = None) -> None:
        topics = {Role.COLOR: (CompressedImage if color_compressed else Image, COLOR_TOPIC, 5)}
        if depth_compressed is not None:
            topics |= {
                Role.DEPTH: (CompressedImage if depth_compressed else Image, DEPTH_TOPIC, 5),
                Role.COLOR_INFO: (CameraInfo, info_topic(COLOR_TOPIC), 5),
                Role.DEPTH_INFO: (CameraInfo, info_topic(DEPTH_TOPIC), 5),
                Role.TF: (TFMessage, MOVING_TOPIC, MOVING_QOS),
                Role.TF_STATIC: (TFMessage, STATIC_TOPIC, _LATCHED),
            }
        self._node = node
        self._publishers = {role: node.create_publisher(*topic) for role, topic in topics.items()}
        self._infos: dict[Role, CameraInfo] = {}
        self._static: dict[str, TransformStamped] = {}

    @property
    def watched(self) -> bool:
        return bool(self._publishers[Role.COLOR].get_subscription_count())

    def close(self) -> None:
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)

    def publish(self, role: Role, recorded: Any) -> None:
        message = live_copy(recorded, self._publishers[role].msg_type())
        if role in _INFO_OF.values():
            self._infos[role] = message
            return
        # With each picture, as drivers do: some bags hold it only once, and a late subscriber would never get it.
        if role in _INFO_OF and (info := self._infos.get(_INFO_OF[role])) is not None:
            info.header.stamp = message.header.stamp
            self._publishers[_INFO_OF[role]].publish(info)
        if role is Role.TF_STATIC:  # Only the last message is latched, so it holds them all.
            self._static |= {link.child_frame_id: link for link in message.transforms}
            message.transforms = list(self._static.values())
        self._publishers[role].publish(message)


def live_copy(recorded: Any, message: Any) -> Any:
    """Fill the rclpy `message` from its recorded namesake. ROS 1's extra fields are left out."""
    for name in message.get_fields_and_field_types():
        value = getattr(recorded, name)
        if is_dataclass(value):
            live_copy(value, getattr(message, name))
        elif isinstance(value, np.ndarray):
            setattr(message, name, byte_array(value) if value.dtype == np.uint8 else value.tolist())
        elif name == "transforms":
            message.transforms = [live_copy(link, TransformStamped()) for link in value]
        else:
            setattr(message, name, value)
    return message
