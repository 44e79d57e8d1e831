"""From one RGB-D frame and a task to the object, its grasp and its reference frame."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from perception_core.articulation.grasp import TAB_LENGTH, Grasp
from perception_core.articulation.markers.pose import locate
from perception_core.articulation.markers.reading import Marker, find_markers
from perception_core.articulation.motion import Hinge, Slide
from perception_core.articulation.opening.surroundings import cloud_around, standing_out
from perception_core.articulation.opening.target import Target
from perception_core.articulation.outline.detection import Detector
from perception_core.articulation.outline.face import find_face
from perception_core.articulation.reference import Hold, facing, place_frame, squared_up
from perception_core.articulation.task import Task
from perception_core.camera.rgbd import RgbdFrame
from perception_core.errors import FrameError
from perception_core.geometry import Floats, moved, unit
from perception_core.outcome import Code, SkillError

_AJAR = 0.05
"""A closed front stands less far out than this from its carcass or plinth."""


@dataclass(frozen=True)
class Sight:
    task: Task
    detector: Detector
    marker: str = ""
    """The text or number of the marker to use, where several are in view."""

    def __call__(self, frame: RgbdFrame) -> Target:
        """The frame's world is the arm's base. Raises SkillError."""
        assert frame.world_T_camera is not None
        base_T_camera, wanted = frame.world_T_camera, self.task.object
        marker, grasp = self._chosen_marker(frame)
        try:
            camera_T_marker = locate(marker, frame).camera_T_marker
        except FrameError as error:
            raise SkillError(Code.NO_GRASP, str(error)) from error
        on_part = moved(camera_T_marker, grasp.on_part())
        try:
            face = find_face(frame, on_part, self.detector, wanted.name, wanted.inset, camera_T_marker[:3, 2])
        except FrameError as error:
            raise SkillError(Code.NO_OBJECT, f"no {wanted.name} is outlined around the marker: {error}") from error
        corners = moved(base_T_camera, face.corners)
        base_T_marker = squared_up(base_T_camera @ camera_T_marker, corners)
        if wanted.facing not in ("unknown", found := facing(base_T_marker[:3, 2])):
            raise SkillError(Code.NO_OBJECT, f"the marked object faces {found}, but the {wanted.name} {wanted.facing}")
        hold = Hold(moved(base_T_marker, grasp.on_part()[1]), base_T_marker[:3, 0])
        try:
            base_T_frame, motion = place_frame(self.task, corners, base_T_marker, hold)
        except FrameError as error:
            raise SkillError(Code.NO_GRASP, str(error)) from error
        pivot = _pivot(corners, hold, motion) if grasp.ridge == "tab" and isinstance(motion, Hinge) else None
        cloud = cloud_around(frame, base_T_camera, corners)
        # Pulled as far again, a drawer could leave its cabinet.
        reach = self.task.model.range + _AJAR
        if isinstance(motion, Slide) and wanted.inset and (out := standing_out(cloud, corners, reach)) > _AJAR:
            raise SkillError(Code.BAD_START_POSE, f"the {wanted.name} stands {1000 * out:.0f} mm out; close it first")
        viewpoint, lag = base_T_camera[:3, 3], float(pivot is not None)
        return Target(corners, base_T_marker, grasp, base_T_frame, motion, cloud, viewpoint, pivot, lag, marker.text)

    def _chosen_marker(self, frame: RgbdFrame) -> tuple[Marker, Grasp]:
        usable = [(marker, grasp) for marker in find_markers(frame.rgb) if (grasp := marker.grasp)]
        chosen = [(marker, grasp) for marker, grasp in usable if self.marker in ("", marker.text)]
        listing = ", ".join(repr(marker.text) for marker, _ in usable)
        if len(chosen) > 1:
            raise SkillError(Code.NO_GRASP, f"the markers {listing} are in view; name one, or cover the others")
        if usable and not chosen:
            raise SkillError(Code.NO_GRASP, f"the marker {self.marker!r} is not in view, only {listing}")
        if not chosen:
            if not self.detector(frame.rgb):
                raise SkillError(Code.NO_OBJECT, f"no {self.task.object.name} and no marker is in view")
            raise SkillError(Code.NO_GRASP, "no marker can be read; stick one beside the tab or handle, in full view")
        marker, grasp = chosen[0]
        if marker.kind == "aruco":
            grasp = self.task.grasp.model_copy(update={"ridge": grasp.ridge})
        return marker, grasp


def seen_opening(frame: RgbdFrame, target: Target) -> float | None:
    """How far the target's marker is from closed now. None if it is hidden or faces away."""
    for marker in find_markers(frame.rgb):
        if marker.text == target.marker and frame.world_T_camera is not None:
            with suppress(FrameError):
                now = frame.world_T_camera @ locate(marker, frame).camera_T_marker
                if not isinstance(target.motion, Hinge):
                    return target.motion.opening(target.base_T_marker, now)
                # By its turn, since the position would count a book that was dragged along.
                turn = Rotation.from_matrix(now[:3, :3] @ target.base_T_marker[:3, :3].T)
                return abs(float(turn.as_rotvec() @ target.motion.direction))
    return None


def _pivot(corners: Floats, hold: Hold, hinge: Hinge) -> Floats:
    """On the edge opposite the axis."""
    outward = unit(hinge.spoke(hold.foot))
    beyond = np.sort((corners - hold.foot) @ outward)[-2:].mean()
    if hold.ridge is None or abs(hold.ridge @ outward) < 0.95 or not 0 < beyond < TAB_LENGTH:
        raise SkillError(
            Code.NO_GRASP,
            f"the marker puts the tab {1000 * beyond:.0f} mm from the edge that opens, or askew; a tab stands flush "
            "with that edge and square to it, and a rigid handle needs a handle's marker",
        )
    return np.asarray(hold.foot + beyond * outward)
