"""Names the cloth's state in each frame, and follows tasks through those states."""

import sys

import numpy as np
from numpy.typing import NDArray
from perception_interfaces.msg import ClothState
from pydantic import Field
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from perception.ros.camera_node import CameraNode, CameraSettings
from perception.ros.cloth_tasks import ClothTaskServer
from perception.ros.convert import to_nanoseconds
from perception.ros.node import run_node
from perception.ros.settings import BoxText, optional_box
from perception_core.cloth.classifier import ClothClassifier
from perception_core.cloth.filter import StateFilter
from perception_core.cloth.overlay import draw_overlay
from perception_core.cloth.states import DESCRIPTIONS


class Settings(CameraSettings):
    roi: BoxText = Field("", description="x0,y0,x1,y1: the pixels around the table. Empty for the whole frame.")
    filter: bool = Field(True, description="Steady the state over frames. It then changes up to 3 frames later.")


class ClothMonitor(CameraNode[Settings]):
    def __init__(self) -> None:
        super().__init__("cloth_monitor", Settings, live=("roi", "filter"))
        self._states = self.create_publisher(ClothState, "cloth/state", 10)
        self._overlays = self.create_publisher(Image, "cloth/overlay", 1)
        self._tasks = ClothTaskServer(self)

    def load(self) -> None:
        super().load()
        self._classifier = ClothClassifier(self.settings.model_dir, self.settings.threads)

    def start(self) -> None:
        self._filter = StateFilter()
        super().start()

    @property
    def busy(self) -> bool:
        return self._tasks.busy

    def process(self, rgb: NDArray[np.uint8], header: Header) -> None:
        roi = self._classifier.region(rgb, optional_box(self.settings.roi))
        if not self.settings.filter:
            self._filter.reset()
        reading = self._filter.update(self._classifier.classify(rgb, roi), to_nanoseconds(header.stamp))
        self._tasks.offer(reading.state)
        self._states.publish(
            ClothState(
                header=header,
                state=reading.state,
                description=DESCRIPTIONS[reading.state],
                confidence=reading.confidence,
                probabilities=reading.probabilities,
            )
        )
        self.publish_if_watched(self._overlays, lambda: draw_overlay(rgb, reading, roi), header)


def main() -> int:
    return run_node(ClothMonitor)


if __name__ == "__main__":
    sys.exit(main())
