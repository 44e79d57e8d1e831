"""A subscription that is read on demand."""

from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy


class _Unspun(ReentrantCallbackGroup):
    def can_execute(self, entity: object) -> bool:
        return False


class Polled:
    """The executor leaves it alone: a callback for each message of a driver's 1 kHz topic takes a third of a core."""

    def __init__(self, node: Node, kind: type, topic: str, qos: QoSProfile | int = 1) -> None:
        """A depth alone means best-effort, which matches any publisher."""
        if isinstance(qos, int):
            qos = QoSProfile(depth=qos, reliability=ReliabilityPolicy.BEST_EFFORT)
        self._node, self._kind, self._depth = node, kind, qos.depth
        self._subscription = node.create_subscription(kind, topic, lambda _: None, qos, callback_group=_Unspun())
        self.topic: str = self._subscription.topic_name

    def take(self) -> list[Any]:
        """What has arrived since the last call, oldest first, as far as the depth keeps it."""
        messages: list[Any] = []
        with self._subscription.handle:
            while len(messages) < self._depth and (taken := self._subscription.handle.take_message(self._kind, False)):
                messages.append(taken[0])
        return messages

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)
