"""A subscription that suits itself to the camera, and can say why no frames come."""

import time
from collections.abc import Callable
from typing import Any, TypeAlias

from rclpy.exceptions import InvalidTopicNameException
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from rclpy.validate_topic_name import validate_topic_name
from sensor_msgs.msg import CompressedImage, Image

from perception.ros.node import ERROR, WARN, Health, ManagedNode
from perception_core.errors import InputError

ImageMessage: TypeAlias = Image | CompressedImage
_TYPES = {"sensor_msgs/msg/Image": Image, "sensor_msgs/msg/CompressedImage": CompressedImage}
DISCOVERY_SECONDS = 3.0


class ImageInput:
    """Takes the publisher's type, raw or compressed, and under `reliability: auto` its reliability too.

    A best-effort reader would match any publisher, but it loses large frames that a reliable one gets.
    """

    def __init__(
        self, node: ManagedNode[Any], topic: str, reliability: str, on_image: Callable[[ImageMessage], None]
    ) -> None:
        self._node, self._reliability, self._on_image = node, reliability, on_image
        self.topic: str = node.resolve_topic_name(topic)
        self._subscription: Subscription | None = None
        self._subscribed_as: tuple[type, bool] | None = None
        self._opened = time.monotonic()
        self._last_arrival: float | None = None
        self._timer = node.every(0.2, self._match_publisher)

    @property
    def silent_seconds(self) -> float:
        """Since the last frame, or since it was opened."""
        return time.monotonic() - (self._last_arrival or self._opened)

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        self._node.destroy_subscription(self._subscription)

    def problem(self, stale_seconds: float) -> Health | None:
        now = time.monotonic()
        if self._last_arrival is not None and now - self._last_arrival < stale_seconds:
            return None
        waiting = Health(WARN, f"waiting for the first frame on {self.topic}")
        if self._last_arrival is None and now - self._opened < DISCOVERY_SECONDS:
            return waiting
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        if not any(publisher.topic_type in _TYPES for publisher in publishers):
            cause = (
                f"{self.topic} carries {publishers[0].topic_type}" if publishers else f"no publisher on {self.topic}"
            )
            return Health(ERROR, f"{cause}; image topics present: {', '.join(self._image_topics()) or 'none'}")
        if self._reliability == "reliable" and not any(map(_is_reliable, publishers)):
            return Health(ERROR, f"QoS mismatch: {self.topic} is best-effort; set the reliability parameter to auto")
        if self._last_arrival is None:
            return waiting
        return Health(ERROR, f"stale frames: {self.topic} has stopped", {"silent_s": round(now - self._last_arrival)})

    def _image_topics(self) -> list[str]:
        own = self._node.get_publisher_names_and_types_by_node(self._node.get_name(), self._node.get_namespace())
        return sorted(
            topic
            for topic, types in self._node.get_topic_names_and_types()
            if _TYPES.keys() & types and self._node.count_publishers(topic) and topic not in dict(own)
        )

    def _match_publisher(self) -> None:
        publishers = [info for info in self._node.get_publishers_info_by_topic(self.topic) if info.topic_type in _TYPES]
        if not publishers:
            return
        automatic = self._reliability == "auto"
        reliable = all(map(_is_reliable, publishers)) if automatic else self._reliability == "reliable"
        kind = _TYPES[publishers[0].topic_type]
        if (kind, reliable) != self._subscribed_as:
            self._subscribed_as = (kind, reliable)
            self._node.destroy_subscription(self._subscription)
            policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
            qos = QoSProfile(depth=1, reliability=policy)
            self._subscription = self._node.create_subscription(kind, self.topic, self._receive, qos)

    def _receive(self, message: ImageMessage) -> None:
        self._last_arrival = time.monotonic()
        self._on_image(message)


def require_topic_name(topic: str) -> None:
    try:
        validate_topic_name(topic)
    except InvalidTopicNameException:
        raise InputError(f"{topic!r} is not a valid topic name") from None


def _is_reliable(publisher: Any) -> bool:
    return bool(publisher.qos_profile.reliability == ReliabilityPolicy.RELIABLE)
