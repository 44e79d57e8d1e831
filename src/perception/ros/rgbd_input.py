"""A depth camera's topics as RgbdFrames."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Self

from sensor_msgs.msg import CameraInfo

from perception.ros import bag_topics
from perception.ros.arm.names import driver_name
from perception.ros.image_input import DISCOVERY_SECONDS, ImageInput, ImageMessage, require_topic_name
from perception.ros.node import ERROR, WARN, Health, ManagedNode
from perception.ros.polled import Polled
from perception.ros.transforms import MOVING_TOPIC, STATIC_TOPIC, LiveTransforms
from perception_core.camera.assembler import RgbdAssembler, RgbdPair
from perception_core.camera.profile import CameraProfile, info_topic
from perception_core.camera.rgbd import RgbdFrame
from perception_core.errors import InputError
from perception_core.geometry import Floats

_PERIOD = 0.2


class _Stream:
    """An image topic and its camera_info."""

    def __init__(
        self, node: ManagedNode[Any], topic: str, reliability: str, on_image: Callable[["_Stream", ImageMessage], None]
    ) -> None:
        self.images = ImageInput(node, topic, reliability, partial(on_image, self))
        self.infos = Polled(node, CameraInfo, info_topic(self.images.topic))

    def close(self) -> None:
        self.images.close()
        self.infos.close()


class RgbdInput:
    """Depth that is not aligned with the colour is registered to it.

    `world` names the TF frame in which the camera's pose is wanted; poses in `fixed` win over TF. `on_frame` gets each
    pair on the executor's thread, undecoded. `newest` and `newest_pair` may be called from any thread.
    """

    def __init__(
        self,
        node: ManagedNode[Any],
        color_topic: str,
        depth_topic: str,
        reliability: str = "auto",
        world: str = "",
        simulated: bool = False,
        fixed: Mapping[str, Floats] | None = None,
        on_frame: Callable[[RgbdPair], None] | None = None,
        *,
        raw_depth_topic: str = "",
        tf_topics: tuple[str, str] = (STATIC_TOPIC, MOVING_TOPIC),
    ) -> None:
        for topic in (color_topic, depth_topic, *filter(None, [raw_depth_topic])):
            require_topic_name(topic)
        self._node, self._on_frame, self._raw_topic = node, on_frame, raw_depth_topic
        self._open = partial(_Stream, node, reliability=reliability, on_image=self._receive)
        self._color, self._depth = self._open(color_topic), self._open(depth_topic)
        self._raw: _Stream | None = None
        self._transforms = LiveTransforms(node, *(driver_name(topic, simulated) for topic in tf_topics))
        self._assembler = RgbdAssembler(self._color.images.topic, self._transforms, world, fixed)
        self._newest: RgbdPair | None = None
        self._timer = node.every(_PERIOD, self._tick)

    @classmethod
    def of_profile(cls, node: ManagedNode[Any], profile: CameraProfile, *arguments: Any, **options: Any) -> Self:
        """The other arguments are the constructor's, from `reliability` on."""
        if not (depth_topic := profile.depth_topic or profile.raw_depth_topic):
            raise InputError("the camera's profile names no depth; give it a depth_topic or a raw_depth_topic")
        fallback = profile.raw_depth_topic if profile.raw_depth_topic != depth_topic else ""
        return cls(node, profile.color_topic, depth_topic, *arguments, raw_depth_topic=fallback, **options)

    @classmethod
    def of_bag(
        cls,
        node: ManagedNode[Any],
        reliability: str = "auto",
        world: str = "",
        fixed: Mapping[str, Floats] | None = None,
        on_frame: Callable[[RgbdPair], None] | None = None,
    ) -> Self:
        """On the topics of a bag player whose `rgbd` is set."""
        images, trees = (
            (bag_topics.COLOR_TOPIC, bag_topics.DEPTH_TOPIC),
            (bag_topics.STATIC_TOPIC, bag_topics.MOVING_TOPIC),
        )
        return cls(node, *images, reliability, world, fixed=fixed, on_frame=on_frame, tf_topics=trees)

    @property
    def topics(self) -> tuple[str, str]:
        """The colour's, and the depth's that is in use."""
        return self._color.images.topic, (self._raw or self._depth).images.topic

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        for stream in self._streams():
            stream.close()
        self._transforms.close()

    def newest_pair(self) -> RgbdPair | None:
        """None until the first, and while pairs are being lost. A silent camera leaves its last, so check `time`."""
        return self._newest

    def newest(self) -> RgbdFrame:
        """Decodes on the caller's thread. Raises InputError, naming what is missing."""
        if (pair := self._newest) is None:
            problem = self.problem(DISCOVERY_SECONDS)
            raise InputError(problem.message if problem else "the first pair is only now arriving; try again")
        return pair.frame()

    def problem(self, stale_seconds: float) -> Health | None:
        silences = [stream.images.problem(stale_seconds) for stream in (self._color, self._raw or self._depth)]
        if silence := max(filter(None, silences), key=lambda health: health.level, default=None):
            return silence
        if self._assembler.failure:
            return Health(ERROR, self._assembler.failure)
        if self._newest is None:
            return Health(WARN, self._assembler.waiting or "waiting for a pair from {} and {}".format(*self.topics))
        return None

    def _streams(self) -> list[_Stream]:
        return [self._color, self._depth, *filter(None, [self._raw])]

    def _receive(self, stream: _Stream, message: ImageMessage) -> None:
        if stream is self._depth and self._raw is not None:
            self._raw.close()
            self._raw = None
        self._assembler.add_image(stream.images.topic, message, self._node.now())
        self._advance()

    def _tick(self) -> None:
        if self._raw is None and self._raw_topic and self._needs_raw_depth():
            self._raw = self._open(self._raw_topic)
        self._advance()  # A pair may have been waiting for a transform.

    def _needs_raw_depth(self) -> bool:
        """A driver whose own alignment fails still advertises the topic."""
        aligned, count = self._depth.images, self._node.count_publishers
        absent = not count(aligned.topic) or aligned.silent_seconds > DISCOVERY_SECONDS
        return bool(absent and count(self._node.resolve_topic_name(self._raw_topic)))

    def _advance(self) -> None:
        for stream in self._streams():
            for info in stream.infos.take():
                self._assembler.add_info(stream.images.topic, info)
        pairs = self._assembler.take(self._node.now())
        self._newest = None if self._assembler.failure else pairs[-1] if pairs else self._newest
        if self._on_frame is not None:
            for pair in pairs:
                self._on_frame(pair)
