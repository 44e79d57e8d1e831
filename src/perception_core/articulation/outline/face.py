"""The rectangular face of a moving part, from one RGB-D frame and a few points on it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from perception_core.articulation.outline.detection import UNNAMED, Detection, Detector, box_around, corners_of
from perception_core.articulation.outline.detectors import detect_by_edges
from perception_core.articulation.outline.polygons import area, shared_area
from perception_core.articulation.outline.rectangles import best_rectangle
from perception_core.articulation.outline.relief import Relief, survey
from perception_core.articulation.outline.sides import sharpened
from perception_core.camera.region import Box
from perception_core.camera.rgbd import RgbdFrame
from perception_core.errors import FrameError
from perception_core.geometry import Floats, lean

_LEAST_EVIDENCE, _MOST_DOUBT = 0.33, 0.5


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
    """The face that holds `on_part`, (k, 3) in the camera's frame. Raises FrameError.

    With a `detector` that names things, the face must lie in a detection called `name`; with no `name` it takes that
    of its detection. `normal` is a rough hint. With `inset` None, the kind of face is judged from the frame.
    """
    points = _checked(frame, on_part, normal)
    relief = survey(frame, points, normal)
    inset = _is_front(frame, relief) if inset is None else inset
    found = best_rectangle(frame, relief, points, inset)
    if found is None or found.weakest < _LEAST_EVIDENCE:
        raise FrameError("no four edges surround the points on the part; show the whole face, clear of other things")
    if found.doubt > _MOST_DOUBT:
        raise FrameError("it is unclear where the face ends; show the whole of it, clear of other things")
    rectangle = sharpened(frame, relief, found.rectangle, inset)
    corners = rectangle.corners()
    outline = frame.lens.project(corners)
    if not _in_picture(frame, outline):
        raise FrameError("the face is partly out of the picture; move it or the camera")
    if detector is not None and detector is not detect_by_edges and name != UNNAMED:
        name = _named(detector(frame.rgb), outline, name)
    return Face(name or UNNAMED, box_around(outline), outline, corners, rectangle.camera_T_centre[:3, 2], inset)


def _checked(frame: RgbdFrame, on_part: ArrayLike, normal: ArrayLike | None) -> Floats:
    points = np.atleast_2d(np.asarray(on_part, float))
    if points.shape[1:] != (3,) or not len(points) or not np.isfinite(points).all():
        raise FrameError("the points on the part are missing or not finite; give at least one x, y, z")
    if normal is not None and (np.shape(normal) != (3,) or not 0 < np.linalg.norm(normal) < np.inf):
        raise FrameError("the face's normal is not a direction; give x, y, z, or none")
    if not ((points[:, 2] > 0).all() and _in_picture(frame, frame.lens.project(points))):
        raise FrameError("a point on the part is out of the picture; give metres in the camera's frame")
    return points


def _in_picture(frame: RgbdFrame, pixels: Floats) -> bool:
    return bool(((pixels >= 0) & (pixels <= frame.depth.shape[::-1])).all())


def _is_front(frame: RgbdFrame, relief: Relief) -> bool:
    """Fronts are upright. Where up is unknown, a cover is told by the table that lies all around it."""
    if frame.world_T_camera is not None:
        return lean(frame.world_T_camera @ relief.camera_T_plane) > np.pi / 4
    return not relief.surrounded


def _named(detections: list[Detection], outline: Floats, name: str) -> str:
    if detections and all(each.name == UNNAMED for each in detections):
        return name
    holding = [each for each in detections if shared_area(outline, corners_of(each.box)) > 0.8 * area(outline)]
    if not name:
        # The table holds the book too, so the tightest box wins.
        return min(holding, key=lambda each: each.box.width * each.box.height).name if holding else ""
    if all(each.name != name for each in holding):
        seen = ", ".join(dict.fromkeys(each.name for each in holding)) or "nothing"
        raise FrameError(f"the detector sees {seen} at the part, and no {name}; show a {name}, or use edges instead")
    return name
