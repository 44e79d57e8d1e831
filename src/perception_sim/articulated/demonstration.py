"""A person opens the scene's object once."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from perception_core.articulation.grasp import Grasp
from perception_core.articulation.learning.learner import Lesson, learn
from perception_core.articulation.learning.recording import Recording
from perception_core.articulation.outline.detectors import make_detector
from perception_core.camera.rgbd import RgbdFrame
from perception_core.geometry import inverse, moved, transform
from perception_sim.articulated.scene import Scene
from perception_sim.depth_camera import SIZE

FRAME_RATE = 15.0
_EXPOSURE = 0.016
_REACHES, _OPENS, _LEAVES = (0.3, 0.9), (0.9, 3.4), (3.5, 4.0)
SECONDS = 5.0
_OPENINGS = {"book": np.radians((150, 172)), "door": np.radians((128, 145)), "drawer": np.array((0.13, 0.18))}


class Demonstration:
    def __init__(self, scene: Scene, seed: int = 0) -> None:
        self._scene, rng = scene, np.random.default_rng(seed)
        self.opening = float(rng.uniform(*_OPENINGS[scene.kind]))
        """How far it goes, in radians or metres."""
        face_T_marker = scene.specimen.face_T_marker
        # A cover is lifted from its fore-edge.
        lean = np.sign(face_T_marker[0, 0]) * rng.uniform(0.7, 1.1) if scene.kind == "book" else rng.uniform(-0.7, 0.7)
        self._face_T_hand = face_T_marker @ Grasp().marker_T_tool(float(lean))

    def show(self, seconds: float) -> None:
        """Put the part and the hand where they are at that time."""
        scene, opening = self._scene, self.opening * _eased(seconds, _OPENS)
        away = 1 - _eased(seconds, _REACHES) + _eased(seconds, _LEAVES)
        scene.pose_for(opening, None)
        if away < 1:
            scene.pose_for(opening, scene.base_T_part() @ self._face_T_hand @ transform((0, 0, -0.5 * away)))

    def frame(self, seconds: float) -> RgbdFrame:
        """With the blur of an exposure."""
        corners = [self._face_pixels(seconds + share * _EXPOSURE) for share in (-0.4, -0.2, 0.2, 0.4, 0)]
        frame, middle = self._scene.frame(), corners.pop()
        areas = np.array([cv2.contourArea(each, oriented=True) for each in corners])
        edge_on = np.ptp(areas) > 0.2 * np.abs(areas).min()
        if edge_on or np.abs(corners[0] - middle).max() < 0.3:
            return frame
        # Warping the face costs far less than rendering each moment.
        total = frame.rgb.astype(np.uint16)
        for then in corners:
            face = cv2.fillConvexPoly(np.zeros(SIZE[::-1], np.uint8), np.rint(then).astype(np.int32), 1)
            warped = cv2.warpPerspective(frame.rgb, cv2.getPerspectiveTransform(middle, then), SIZE)
            total += np.asarray(cv2.copyTo(warped, face, frame.rgb.copy()), np.uint8)
        return replace(frame, rgb=(total // (len(corners) + 1)).astype(np.uint8))

    def _face_pixels(self, seconds: float) -> NDArray[np.float32]:
        self.show(seconds)
        scene = self._scene
        camera_T_part = inverse(scene.camera.world_T_camera) @ scene.base_T_part()
        return scene.camera.lens.project(moved(camera_T_part, scene.specimen.corners())).astype(np.float32)

    def frames(self, rate: float = FRAME_RATE) -> Iterator[RgbdFrame]:
        for seconds in np.arange(0, SECONDS, 1 / rate):
            self._scene.arm.time = 1 + float(seconds)
            yield self.frame(seconds)

    def lesson(self, rate: float = FRAME_RATE) -> Lesson:
        recording = Recording()
        for frame in self.frames(rate):
            recording.add(frame)
        return learn(recording, make_detector(), self._scene.kind)


def _eased(seconds: float, span: tuple[float, float]) -> float:
    share = np.clip((seconds - span[0]) / (span[1] - span[0]), 0, 1)
    return float(share * share * (3 - 2 * share))
