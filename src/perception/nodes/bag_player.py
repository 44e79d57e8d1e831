"""Replays a bag's images once, with their own stamps, and drives /clock."""

import sys
import time
from pathlib import Path
from typing import Any

from pydantic import Field
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage, Image

from perception.graphs.nodes import BAG_TOPIC
from perception.ros.convert import NANOSECONDS, byte_array, time_message
from perception.ros.node import OK, WARN, Health, ManagedNode, NodeSettings, run_node
from perception_core.errors import InputError
from perception_core.recordings.bags import open_image_stream

# A reader that has just matched may still miss what is sent, as its side of the match comes separately.
_MATCH_SECONDS = 0.5


class Settings(NodeSettings):
    bag: str = Field("", description="A rosbag2 folder or file, or a ROS 1 bag.")
    image_topic: str = Field("", description="The topic to replay. Empty for the bag's only colour topic.")
    rate: float = Field(1.0, gt=0, le=100, description="The speed of replay; 1 is as recorded.")


class BagPlayer(ManagedNode[Settings]):
    """It waits for a subscriber, so that the first frames are not lost. Deactivating it pauses the replay."""

    def __init__(self) -> None:
        super().__init__("bag_player", Settings, live=("rate",))
        self._clock_publisher = self.create_publisher(Clock, "/clock", 1)

    def load(self) -> None:
        if not self.settings.bag:
            raise InputError("set the bag parameter to the bag to replay")
        self._problem = ""
        stream = open_image_stream(Path(self.settings.bag).expanduser(), self.settings.image_topic or None, self._note)
        self._compressed, self._messages = stream.compressed, iter(stream)
        self._next = next(self._messages, None)
        if self._next is None:
            raise InputError(f"{stream.path} has no readable message on {stream.topic}")
        self._position, self._played = self._next[0], 0
        self._images = self.create_publisher(CompressedImage if stream.compressed else Image, BAG_TOPIC, 5)

    def start(self) -> None:
        self._ticked = self._unwatched = time.monotonic()
        self._timer = self.every(0.005, self._tick)

    def stop(self) -> None:
        self.destroy_timer(self._timer)

    def unload(self) -> None:
        self.destroy_publisher(self._images)

    def health(self) -> Health:
        stage = "finished" if self._next is None else "playing" if self._played else "waiting for a subscriber"
        if self._problem:
            return Health(WARN, f"{stage}; {self._problem}", {"frames": self._played})
        return Health(OK, stage, {"frames": self._played})

    def _note(self, problem: str) -> None:
        self._problem = problem

    def _tick(self) -> None:
        last, self._ticked = self._ticked, time.monotonic()
        if not self._played and not self._images.get_subscription_count():
            self._unwatched = self._ticked
        if self._next is None or self._ticked < self._unwatched + _MATCH_SECONDS:
            return
        # One frame a tick at most: after a stall, the replay goes on from there instead of rushing.
        logged, recorded = self._next
        self._position = min(logged, self._position + round((self._ticked - last) * self.settings.rate * NANOSECONDS))
        self._clock_publisher.publish(Clock(clock=time_message(self._position)))
        if self._position == logged:
            try:
                self._next = None
                self._images.publish(self._live_copy(recorded))
                self._played += 1
                self._next = next(self._messages, None)
            except Exception as error:
                self._note(self.explain(error))

    def _live_copy(self, recorded: Any) -> Image | CompressedImage:
        fields = ("format",) if self._compressed else ("height", "width", "encoding", "is_bigendian", "step")
        message = self._images.msg_type(data=byte_array(recorded.data), **{f: getattr(recorded, f) for f in fields})
        message.header.frame_id = recorded.header.frame_id
        message.header.stamp.sec = recorded.header.stamp.sec
        message.header.stamp.nanosec = recorded.header.stamp.nanosec
        return message


def main() -> int:
    return run_node(BagPlayer)


if __name__ == "__main__":
    sys.exit(main())
