"""Measures the level in a transparent cup in each frame."""

import sys
import zlib
from dataclasses import replace

import numpy as np
from geometry_msgs.msg import Point
from numpy.typing import NDArray
from perception_interfaces.msg import LiquidLevel
from pydantic import Field
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from perception.ros.camera_node import CameraNode, CameraSettings
from perception.ros.convert import box_field, or_nan
from perception.ros.cup_locator import CupLocator
from perception.ros.node import Health, run_node
from perception.ros.polled import Polled
from perception.ros.settings import BoxText, optional_box
from perception_core.camera.lens import Lens
from perception_core.camera.profile import info_topic, load_camera
from perception_core.errors import FrameError
from perception_core.liquid.level import LevelEstimator
from perception_core.liquid.overlay import draw_overlay
from perception_core.liquid.place import CupPlace

_NOWHERE = CupPlace(np.full(3, np.nan), np.nan, np.nan)


class Settings(CameraSettings):
    cup: BoxText = Field("", description="x0,y0,x1,y1: the cup, in pixels. Empty to search for it.")
    depth_topic: str = Field("", description="Depth that is aligned with the colour, in place of the profile's.")


class LiquidMonitor(CameraNode[Settings]):
    def __init__(self) -> None:
        super().__init__("liquid_monitor", Settings, live=("cup",))
        self._levels = self.create_publisher(LiquidLevel, "liquid/level", 10)
        self._masks = self.create_publisher(Image, "liquid/mask", 1)
        self._overlays = self.create_publisher(Image, "liquid/overlay", 1)
        self._last_checksum: int | None = None
        self._why_unplaced = "no frame has arrived"

    def load(self) -> None:
        super().load()
        self._estimator = LevelEstimator(self.settings.model_dir, self.settings.threads)

    def start(self) -> None:
        self._infos, self._info = Polled(self, CameraInfo, info_topic(self.image_topic)), CameraInfo()
        # Another image topic than the profile's is not the one that its depth is aligned with.
        profile_depth = "" if self.settings.image_topic else load_camera(self.settings.camera).depth_topic
        self._locator = CupLocator(self, self.settings.depth_topic or profile_depth)
        super().start()

    def stop(self) -> None:
        super().stop()
        self._infos.close()
        self._locator.close()

    def health(self) -> Health:
        health = super().health()
        return replace(health, values={**health.values, "cup_position": self._why_unplaced or "known"})

    def process(self, rgb: NDArray[np.uint8], header: Header) -> None:
        *_, self._info = self._info, *self._infos.take()
        focal, lens, place, why_unplaced = None, None, _NOWHERE, ""
        try:
            # Only the position needs the distortion, so a model that we do not know still gives the focal length.
            focal = Lens.pinhole_of_info(self._info, rgb.shape).focal
            lens = Lens.of_info(self._info, rgb.shape)
        except FrameError as error:
            why_unplaced = str(error)
        reading = self._estimator.measure(rgb, optional_box(self.settings.cup), focal)
        try:
            place = self._locator.locate(reading, lens, header, rgb.shape) if lens else _NOWHERE
        except FrameError as error:
            why_unplaced = str(error)
        (x, y, z), self._why_unplaced = place.rim_centre.tolist(), why_unplaced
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
                rim_row=or_nan(reading.rim_row),
                bottom_row=or_nan(reading.bottom_row),
                rim_centre=Point(x=x, y=y, z=z),
                rim_radius=float(place.rim_radius),
                cup_height=float(place.height),
                why_unplaced=why_unplaced,
            )
        )
        self._last_checksum = checksum
        self.publish_if_watched(self._masks, lambda: reading.full_mask(*rgb.shape[:2]), header)
        self.publish_if_watched(self._overlays, lambda: draw_overlay(rgb, reading), header)


def main() -> int:
    return run_node(LiquidMonitor)


if __name__ == "__main__":
    sys.exit(main())
