"""The layout of the .bag files that the RealSense SDK and its viewer record."""

import math
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from perception_core.camera.decode import decode_depth
from perception_core.config import Pose, validated
from perception_core.errors import FrameError, InputError
from perception_core.geometry import inverse
from perception_core.recordings.messages import CAMERA_INFO, FLOAT, TRANSFORM, build_header, build_tf, message_type
from perception_core.recordings.splits import SplitBag
from perception_core.recordings.storage import Topic
from perception_core.stamps import to_nanoseconds

_STREAM = re.compile(r"(?P<stream>(?P<sensor>/device_\d+/sensor_\d+)/(?P<name>\w+_\d+))/(?P<part>.+)")
# As realsense-ros names them: it passes every kind of Brown-Conrady on unchanged.
_MODELS = {
    **dict.fromkeys(("Brown Conrady", "Modified Brown Conrady", "Inverse Brown Conrady"), ("plumb_bob", 5)),
    "Kannala Brandt4": ("equidistant", 4),
}
_MILLIMETRE = 0.001


def is_stream(topic: str) -> bool:
    return _STREAM.fullmatch(topic) is not None


def info_topic(image_topic: str) -> str:
    return _STREAM.sub(r"\g<stream>/info/camera_info", image_topic)


class SdkRecording:
    """Its headers name no frame, so each stream's name serves as one: Color_0, Depth_0."""

    def __init__(self, bag: SplitBag, depth: Topic) -> None:
        self._bag, self._depth = bag, depth
        name = _STREAM.sub(r"\g<sensor>/option/Depth Units/value", depth.name)
        # Later releases write the option's name with an underscore.
        stated = [topic for topic in bag.topics if topic.name.replace("Depth_Units", "Depth Units") == name]
        if not stated or message_type(stated[0]) != FLOAT or (unit := bag.first_message(stated[0])) is None:
            raise InputError(f"{bag.path} states no depth unit on {name}; replay it through realsense-ros and record")
        self._unit = float(unit.data)

    def extrinsics(self) -> list[Any]:
        """Static TFMessages. STREAM/tf/N holds stream_T_reference, for the device's Nth reference frame."""
        messages = []
        for topic in self._bag.topics:
            match = _STREAM.fullmatch(topic.name)
            if not (match and message_type(topic) == TRANSFORM and match["part"].startswith("tf/")):
                continue
            if (stated := self._bag.first_message(topic)) is None:
                continue
            with suppress(InputError):  # A look-up that needs it names the frame.
                shift, turn = stated.translation, stated.rotation
                values = {"position": (shift.x, shift.y, shift.z), "orientation": (turn.x, turn.y, turn.z, turn.w)}
                reference = build_header(0, f"reference_{match['part'].removeprefix('tf/')}")
                messages.append(build_tf(reference, match["name"], inverse(validated(Pose, values, "pose").matrix())))
        return messages

    def as_the_driver_sends(self, topic: Topic, message: Any) -> Any:
        if (match := _STREAM.fullmatch(topic.name)) is None:
            return message
        message = replace(message, header=build_header(to_nanoseconds(message.header.stamp), match["name"]))
        if message_type(topic) == CAMERA_INFO and message.distortion_model in _MODELS:
            model, count = _MODELS[message.distortion_model]
            return replace(message, distortion_model=model, d=message.d[:count])
        if topic == self._depth and not math.isclose(self._unit, _MILLIMETRE, rel_tol=1e-6):
            # Floats, since millimetres would lose the precision that a finer unit was chosen for.
            with suppress(FrameError):  # Whoever decodes the message reports its fault.
                metres = (decode_depth(message) * (self._unit / _MILLIMETRE)).astype("<f4")
                data = metres.reshape(-1).view(np.uint8)
                return replace(message, encoding="32FC1", is_bigendian=0, step=4 * message.width, data=data)
        return message
