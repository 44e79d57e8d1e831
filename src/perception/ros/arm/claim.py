"""How the nodes that share an arm agree on which may move it, and on its latch, with no node in charge."""

import time
import uuid

from perception_interfaces.msg import ArmClaim
from rclpy.node import Node
from rclpy.qos import QoSProfile

from perception.ros.polled import Polled
from perception_core.arm.driver import Latch
from perception_core.outcome import Code, SkillError

_HEARTBEAT = 0.1
_LISTEN_SECONDS = 0.25
_LEASE_SECONDS = 1.5


class Claim:
    """A node asks, listens for rivals, and then holds. Of two that ask at once, the lower id wins.

    The claim of a node that dies lapses with its heartbeat.
    """

    def __init__(self, node: Node, topic: str) -> None:
        self._node, self._id = node, uuid.uuid4().hex
        self._publisher = node.create_publisher(ArmClaim, topic, 1)
        self._input = Polled(node, ArmClaim, topic, QoSProfile(depth=50))
        self._heard: dict[str, tuple[float, ArmClaim]] = {}
        self._state = ArmClaim.IDLE
        self._asked = self._sent = 0.0
        self.latch = Latch()

    def close(self) -> None:
        self._node.destroy_publisher(self._publisher)
        self._input.close()

    @property
    def taken(self) -> bool:
        """By a skill of this node."""
        return bool(self._state != ArmClaim.IDLE)

    def poll(self) -> None:
        now = time.monotonic()
        for message in self._input.take():
            if message.sender != self._id:
                self._heard[message.sender] = (now, message)
                self.latch.merge(Latch(message.latch_reason, message.latch_epoch))
        self._heard = {sender: heard for sender, heard in self._heard.items() if now - heard[0] < _LEASE_SECONDS}
        if now - self._sent > _HEARTBEAT:
            self._say(self._state)

    def ask(self) -> None:
        self._asked = time.monotonic()
        self._say(ArmClaim.ASKING)

    def granted(self) -> bool:
        """Call after `ask` until it is true. Raises SkillError if another node has the arm."""
        self.poll()
        for _, rival in self._heard.values():
            if rival.state == ArmClaim.HOLDING or (rival.state == ArmClaim.ASKING and rival.sender < self._id):
                raise SkillError(Code.BUSY, f"{rival.node} is using the arm; cancel its goal or wait for it")
        # A node that DDS knows of, but that has not been heard, is either dead or just starting.
        everyone_heard = len(self._heard) + 1 >= self._node.count_publishers(self._input.topic)
        if time.monotonic() - self._asked < (_LISTEN_SECONDS if everyone_heard else _LEASE_SECONDS):
            return False
        self._say(ArmClaim.HOLDING)
        return True

    def release(self) -> None:
        self._say(ArmClaim.IDLE)

    def _say(self, state: int) -> None:
        self._state, self._sent = state, time.monotonic()
        message = ArmClaim(sender=self._id, node=self._node.get_fully_qualified_name(), state=state)
        message.latch_reason, message.latch_epoch = self.latch.reason, self.latch.epoch
        self._publisher.publish(message)
