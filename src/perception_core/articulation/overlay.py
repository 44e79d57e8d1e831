"""An outline, an axis and a path, drawn on the camera's picture."""

import cv2
import numpy as np
from numpy.typing import NDArray

from perception_core.articulation.learning.learner import Lesson
from perception_core.articulation.motion import Hinge, Motion
from perception_core.articulation.opening.target import Target
from perception_core.camera.rgbd import RgbdFrame
from perception_core.geometry import Floats, inverse, moved

_OUTLINE, _AXIS, _PATH = (0, 200, 255), (0, 255, 0), (255, 60, 200)


def draw_lesson(lesson: Lesson) -> NDArray[np.uint8]:
    """On the first frame: the outline, the tracked points and any hinge."""
    frame, fit = lesson.trail.closed, lesson.fit
    hinge = Hinge(fit.center, fit.axis) if fit.model == "revolute" and fit.axis is not None else None
    picture = _drawn(frame, lesson.face.corners, hinge, np.empty((0, 3)))
    for pixel in _pixels(frame, lesson.trail.poses[fit.inliers, :3, 3]):
        cv2.circle(picture, pixel.tolist(), 3, _PATH, -1, cv2.LINE_AA)
    return picture


def draw_target(frame: RgbdFrame, target: Target, motion: Motion, opening: float) -> NDArray[np.uint8]:
    """The outline as it was found, any hinge, and the way that the grasp takes."""
    assert frame.world_T_camera is not None
    camera_T_base = inverse(frame.world_T_camera)
    hinge = None
    if isinstance(motion, Hinge):
        hinge = Hinge(moved(camera_T_base, motion.point), camera_T_base[:3, :3] @ motion.direction)
    path = moved(camera_T_base, target.anchor_path(motion, opening))
    return _drawn(frame, moved(camera_T_base, target.corners), hinge, path)


def _drawn(frame: RgbdFrame, corners: Floats, hinge: Hinge | None, path: Floats) -> NDArray[np.uint8]:
    picture = frame.rgb.copy()
    lines = [(corners[[0, 1, 2, 3, 0]], _OUTLINE), (path, _PATH), *([(hinge.beside(corners), _AXIS)] if hinge else [])]
    for points, colour in lines:
        # In short pieces, since the lens bends lines.
        pieces = np.linspace(points[:-1], points[1:], 8, axis=1).reshape(-1, 3)
        cv2.polylines(picture, [_pixels(frame, pieces)], False, colour, 2, cv2.LINE_AA)
    return picture


def _pixels(frame: RgbdFrame, points: Floats) -> NDArray[np.int32]:
    pixels = frame.lens.project(points[points[:, 2] > 0.05])
    return np.asarray(pixels[np.isfinite(pixels).all(axis=1)], np.int32)
