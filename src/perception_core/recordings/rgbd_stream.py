"""The messages of one depth camera in a bag, as its ROS driver would have sent them."""

from collections.abc import Iterator
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path
from typing import Any

from perception_core.camera.profile import info_topic
from perception_core.errors import InputError
from perception_core.recordings import realsense_sdk
from perception_core.recordings.bags import open_bag
from perception_core.recordings.frame import OnProblem
from perception_core.recordings.messages import CAMERA_INFO, TF, build_header, image_type, message_type
from perception_core.recordings.storage import Topic
from perception_core.recordings.topics import choose_depth_topic
from perception_core.stamps import to_nanoseconds


class Role(Enum):
    COLOR = auto()
    DEPTH = auto()
    COLOR_INFO = auto()
    DEPTH_INFO = auto()
    TF = auto()
    TF_STATIC = auto()


class RgbdStream:
    """Chooses the topics, or raises InputError."""

    def __init__(self, path: Path, color_topic: str | None = None, depth_topic: str | None = None) -> None:
        self._bag = bag = open_bag(path)
        self.path, self.color = bag.path, bag.choose(color_topic)
        images = {topic.name: topic for topic in bag.topics if image_type(topic)}
        self.depth = images[
            choose_depth_topic(
                bag.path, images, depth_topic, self.color.name, lambda name: bag.first_message(images[name])
            )
        ]
        self._sdk = realsense_sdk.SdkRecording(bag, self.depth) if realsense_sdk.is_stream(self.color.name) else None
        self._roles: dict[Topic, list[Role]] = {self.color: [Role.COLOR], self.depth: [Role.DEPTH]}
        infos = {topic.name: topic for topic in bag.topics if message_type(topic) == CAMERA_INFO}
        for image, role in (self.color, Role.COLOR_INFO), (self.depth, Role.DEPTH_INFO):
            name = (realsense_sdk.info_topic if self._sdk else info_topic)(image.name)
            if name in infos:
                self._roles.setdefault(infos[name], []).append(role)
            elif role is Role.COLOR_INFO:  # Aligned depth needs none of its own.
                raise InputError(f"{bag.path} has no camera_info on {name}; record it with the images")
        trees = [topic for topic in bag.topics if message_type(topic) == TF]
        # A namespaced tree, such as the simulator's, may reuse the real one's names.
        for topic in [topic for topic in trees if topic.name.strip("/") in ("tf", "tf_static")] or trees:
            self._roles[topic] = [Role.TF_STATIC if topic.name.endswith("tf_static") else Role.TF]

    def messages(self, on_problem: OnProblem) -> Iterator[tuple[Role, int, Any]]:
        """(role, log time in ns, undecoded message), in one pass. An unstamped picture gets its log time."""
        extrinsics = self._sdk.extrinsics() if self._sdk else []
        for _, topic, log_time_ns, message in self._bag.interleaved(self._roles.keys(), on_problem):
            while extrinsics:
                yield Role.TF_STATIC, log_time_ns, extrinsics.pop()
            if self._sdk:
                message = self._sdk.as_the_driver_sends(topic, message)
            if topic in (self.color, self.depth) and not to_nanoseconds(message.header.stamp):
                message = replace(message, header=build_header(log_time_ns, message.header.frame_id))
            for role in self._roles[topic]:
                yield role, log_time_ns, message
