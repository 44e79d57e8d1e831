"""Measures the level in a transparent cup in each frame."""

import sys
import zlib

import numpy as np
from numpy.typing import NDArray
from perception_interfaces.msg import LiquidLevel
from pydantic import Field
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from perception.ros.camera_node import CameraNode, CameraSettings
from perception.ros.convert import box_field, or_nan
from perception.ros.node import run_node
from perception.ros.polled import Polled
from perception.ros.settings import BoxText, optional_box
from perception_core.camera.profile import info_topic
from perception_core.liquid.level import LevelEstimator
from perception_core.liquid.overlay import draw_overlay


class Settings(CameraSettings):
    cup: BoxText = Field("", description="x0,y0,x1,y1: the cup, in pixels. Empty to search for it.")


class LiquidMonitor(CameraNode[Settings]):
    def __init__(self) -> None:
        super().__init__("liquid_monitor", Settings, live=("cup",))
        self._levels = self.create_publisher(LiquidLevel, "liquid/level", 10)
        self._masks = self.create_publisher(Image, "liquid/mask", 1)
        self._overlays = self.create_publisher(Image, "liquid/overlay", 1)
        self._last_checksum: int | None = None

    def load(self) -> None:
        super().load()
        self._estimator = LevelEstimator(self.settings.model_dir, self.settings.threads)

    def start(self) -> None:
        self._infos, self._info = Polled(self, CameraInfo, info_topic(self.image_topic)), CameraInfo()
        super().start()

    def stop(self) -> None:
        super().stop()
        self._infos.close()

    def process(self, rgb: NDArray[np.uint8], header: Header) -> None:
        *_, self._info = self._info, *self._infos.take()
        # An uncalibrated camera's matrix is all zeros, and a resized stream may keep the full size's.
        fits = (self._info.height, self._info.width) == rgb.shape[:2] and 0 < self._info.k[4] < np.inf
        reading = self._estimator.measure(rgb, optional_box(self.settings.cup), self._info.k[4] if fits else None)
        # Sensor noise touches every row, so some of them tell whether the picture is new.
        checksum = zlib.crc32(rgb[::16].tobytes())
        self._levels.publish(
            LiquidLevel(
                header=header,
                fill=or_nan(reading.fill),
                surface_row=or_nan(reading.surface_row),
                cup_box=box_field(reading.cup_box),
                confidence=float(reading.confidence),
                repeated=checksum == self._last_checksum,
            )
        )
        self._last_checksum = checksum
        self.publish_if_watched(self._masks, lambda: reading.full_mask(*rgb.shape[:2]), header)
        self.publish_if_watched(self._overlays, lambda: draw_overlay(rgb, reading), header)


def main() -> int:
    return run_node(LiquidMonitor)


if __name__ == "__main__":
    sys.exit(main())
