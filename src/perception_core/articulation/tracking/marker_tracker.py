"""Follows grasp markers through a recording."""

from contextlib import suppress

from perception_core.articulation.markers.pose import locate
from perception_core.articulation.markers.reading import Marker, find_markers
from perception_core.camera.rgbd import RgbdFrame
from perception_core.errors import FrameError
from perception_core.geometry import Floats


class MarkerTracker:
    def __init__(self) -> None:
        self.markers: dict[str, Marker] = {}
        """The first sighting of each grasp marker, by its text."""

    def add(self, frame: RgbdFrame) -> dict[str, Floats]:
        """camera_T_marker of every grasp marker that can be placed in this frame, by its text."""
        poses = {}
        for marker in find_markers(frame.rgb):
            if marker.grasp is not None:
                with suppress(FrameError):
                    poses[marker.text] = locate(marker, frame).camera_T_marker
                    self.markers.setdefault(marker.text, marker)
        return poses
