"""The base of nodes that run a model on a camera's newest frame."""

import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from rclpy.publisher import Publisher
from std_msgs.msg import Header

from perception.ros.convert import image_message
from perception.ros.image_input import ImageInput, ImageMessage, require_topic_name
from perception.ros.newest import NewestWorker
from perception.ros.node import OK, WARN, Health, ManagedNode, NodeSettings
from perception_core.camera.decode import decode_color
from perception_core.camera.profile import load_camera

_COMPLAINT_SECONDS = 3.0


class CameraSettings(NodeSettings):
    camera: str = Field("sim", description="A camera profile: sim, realsense, azure_kinect or a YAML file.")
    image_topic: str = Field("", description="A raw or compressed colour topic, in place of the profile's.")
    reliability: Literal["auto", "reliable", "best_effort"] = Field(
        "auto", description="Of the image subscription. auto follows the publisher."
    )
    stale_seconds: float = Field(1.0, gt=0, description="With no frame for this long, diagnostics report an error.")
    model: str = Field("", description="A model folder. Empty for the shipped model.")
    threads: int = Field(1, ge=1, le=64, description="CPU threads for the network.")

    @property
    def model_dir(self) -> Path | None:
        return Path(self.model).expanduser() if self.model else None


Own = TypeVar("Own", bound=CameraSettings)


class CameraNode(ManagedNode[Own]):
    def __init__(self, name: str, kind: type[Own], live: Collection[str]) -> None:
        super().__init__(name, kind, (*live, "stale_seconds"))
        self._processed = self._refused = 0
        self._milliseconds = 0.0
        self._complaint, self._complained = "", -np.inf

    def process(self, rgb: NDArray[np.uint8], header: Header) -> None:
        """Runs on the worker thread."""
        raise NotImplementedError

    def load(self) -> None:
        self.image_topic = self.settings.image_topic or load_camera(self.settings.camera).color_topic
        require_topic_name(self.image_topic)

    def start(self) -> None:
        self._worker: NewestWorker[ImageMessage] = NewestWorker(self._work)
        self._input = ImageInput(self, self.image_topic, self.settings.reliability, self._worker.offer)

    def stop(self) -> None:
        self._input.close()
        self._worker.close()

    def health(self) -> Health:
        health = self._input.problem(self.settings.stale_seconds) or Health(OK, f"receiving {self._input.topic}")
        if time.monotonic() - self._complained < _COMPLAINT_SECONDS:
            health = Health(WARN, f"frame refused: {self._complaint}")
        counts = {"processed": self._processed, "dropped": self._worker.dropped, "refused": self._refused}
        return Health(health.level, health.message, {**health.values, **counts, "ms": f"{self._milliseconds:.1f}"})

    def publish_if_watched(self, publisher: Publisher, draw: Callable[[], NDArray[np.uint8]], header: Header) -> None:
        """Drawing and sending a picture can cost more than the network does."""
        if publisher.get_subscription_count():
            publisher.publish(image_message(draw(), header))

    def _work(self, message: ImageMessage) -> None:
        began = time.monotonic()
        try:
            self.process(decode_color(message), message.header)
        except Exception as error:  # The next frame may be fine.
            self._refused += 1
            self._complaint, self._complained = self.explain(error), time.monotonic()
        else:
            self._processed += 1
            self._milliseconds = 1000 * (time.monotonic() - began)
