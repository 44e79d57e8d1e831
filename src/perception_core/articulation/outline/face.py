"""The rectangular face of a moving part, from one RGB-D frame and a few points on it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from perception_core.articulation.outline.detection import UNNAMED, Detector, box_around
from perception_core.articulation.outline.rectangles import best_rectangle
from perception_core.articulation.outline.relief import survey
from perception_core.articulation.outline.sides import sharpened
from perception_core.camera.region import Box
from perception_core.camera.rgbd import RgbdFrame
from perception_core.errors import FrameError
from perception_core.geometry import Floats


@dataclass(frozen=True, eq=False)
class Face:
    name: str
    box: Box
    outline: Floats
    """(4, 2): the pixels of `corners`."""
    corners: Floats
    """(4, 3) in the camera's frame: a true rectangle, counter-clockwise seen from outside."""
    normal: Floats
    """Towards the camera."""
    inset: bool
    """True for a cabinet's front, which ends at the first dark gap. False for a cover, whose print is ignored."""


def find_face(
    frame: RgbdFrame,
    on_part: ArrayLike,
    detector: Detector | None = None,
    name: str = "",
    inset: bool | None = None,
    normal: ArrayLike | None = None,
) -> Face:
    """The face that holds `on_part`, (k, 3) in the camera's frame. Raises FrameError."""
    points = np.asarray(on_part, float).reshape(-1, 3)
    relief = survey(frame, points, normal)
    if inset is None:
        inset = relief.thickness is None
    found = best_rectangle(frame, relief, points, inset)
    if found is None:
        raise FrameError("no four edges surround the points on the part; bring the whole face into the picture")
    rectangle = sharpened(frame, relief, found.rectangle, inset)
    corners = rectangle.corners()
    outline = frame.lens.project(corners)
    return Face(name or UNNAMED, box_around(outline), outline, corners, rectangle.camera_T_centre[:3, 2], inset)
