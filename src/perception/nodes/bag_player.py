"""Replays a bag's images once, or its whole depth camera, with their own stamps, and drives /clock."""

import sys
import time
from pathlib import Path

from pydantic import Field
from rosgraph_msgs.msg import Clock

from perception.ros.convert import NANOSECONDS, time_message
from perception.ros.node import OK, WARN, Health, ManagedNode, NodeSettings, run_node
from perception.ros.replay_output import ReplayOutput
from perception_core.errors import InputError
from perception_core.recordings.bags import open_image_stream
from perception_core.recordings.messages import COMPRESSED_IMAGE, image_type
from perception_core.recordings.rgbd_stream import RgbdStream, Role

# A reader that has just matched may still miss what is sent, as its side of the match comes separately.
_MATCH_SECONDS = 0.5


class Settings(NodeSettings):
    bag: str = Field("", description="A rosbag2 folder or file, or a ROS 1 bag.")
    image_topic: str = Field("", description="The topic to replay. Empty for the bag's only colour topic.")
    rate: float = Field(1.0, gt=0, le=100, description="The speed of replay; 1 is as recorded.")
    rgbd: bool = Field(False, description="Also replay the camera's depth, camera_info and TF, under bag/.")
    depth_topic: str = Field("", description="With rgbd, the depth to replay. Empty to prefer aligned depth.")


class BagPlayer(ManagedNode[Settings]):
    """It waits for a subscriber, so that the first frames are not lost. Deactivating it pauses the replay."""

    def __init__(self) -> None:
        super().__init__("bag_player", Settings, live=("rate",))
        self._clock_publisher = self.create_publisher(Clock, "/clock", 1)

    def load(self) -> None:
        if not self.settings.bag:
            raise InputError("set the bag parameter to the bag to replay")
        self._problem = ""
        path, topic = Path(self.settings.bag).expanduser(), self.settings.image_topic or None
        if self.settings.rgbd:
            camera = RgbdStream(path, topic, self.settings.depth_topic or None)
            self._messages, source, topics = (
                camera.messages(self._note),
                camera.color.name,
                (camera.color, camera.depth),
            )
            compressed = [image_type(topic) == COMPRESSED_IMAGE for topic in topics]
        else:
            stream = open_image_stream(path, topic, self._note)
            self._messages = ((Role.COLOR, logged, message) for logged, message in stream)
            source, compressed = stream.topic, [stream.compressed]
        self._next = next(self._messages, None)
        if self._next is None:
            raise InputError(f"{path} has no readable message on {source}")
        self._position, self._played = self._next[1], 0
        self._output = ReplayOutput(self, *compressed)

    def start(self) -> None:
        self._ticked = self._unwatched = time.monotonic()
        self._timer = self.every(0.005, self._tick)

    def stop(self) -> None:
        self.destroy_timer(self._timer)

    def unload(self) -> None:
        self._output.close()

    def health(self) -> Health:
        stage = "finished" if self._next is None else "playing" if self._played else "waiting for a subscriber"
        if self._problem:
            return Health(WARN, f"{stage}; {self._problem}", {"frames": self._played})
        return Health(OK, stage, {"frames": self._played})

    def _note(self, problem: str) -> None:
        self._problem = problem

    def _tick(self) -> None:
        last, self._ticked = self._ticked, time.monotonic()
        if not self._played and not self._output.watched:
            self._unwatched = self._ticked
        if self._next is None or self._ticked < self._unwatched + _MATCH_SECONDS:
            return
        due = self._position + round((self._ticked - last) * self.settings.rate * NANOSECONDS)
        # One colour frame a tick at most: after a stall, the replay goes on from there instead of rushing.
        played = self._played
        while self._next is not None and self._played == played:
            role, logged, recorded = self._next
            self._position = min(logged, due)
            if role is Role.COLOR or logged > due:
                self._clock_publisher.publish(Clock(clock=time_message(self._position)))
            if logged > due:
                return
            try:
                self._next = None
                self._output.publish(role, recorded)
                self._played += role is Role.COLOR
                self._next = next(self._messages, None)
            except Exception as error:
                self._note(self.explain(error))


def main() -> int:
    return run_node(BagPlayer)


if __name__ == "__main__":
    sys.exit(main())
