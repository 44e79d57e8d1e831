"""A recorded demonstration becomes a task."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from perception_core.articulation.grasp import Grasp
from perception_core.articulation.joints.fit import fit_joint
from perception_core.articulation.joints.model import JointFit
from perception_core.articulation.joints.tracks import Track
from perception_core.articulation.joints.tree import WORLD, fit_tree
from perception_core.articulation.learning.recording import Recording, Trail
from perception_core.articulation.learning.sweep import widest_swing
from perception_core.articulation.motion import Hinge
from perception_core.articulation.outline.detection import UNNAMED, Detector
from perception_core.articulation.outline.face import Face, find_face
from perception_core.articulation.reference import Hold, facing, learn_edge, squared_up
from perception_core.articulation.task import FrameRule, Line, Link, Model, Object, Task
from perception_core.config import Pose
from perception_core.errors import FrameError
from perception_core.geometry import inverse, moved, unit
from perception_core.outcome import Code, SkillError

_IN_PLANE = np.sin(np.radians(25))
_SQUARE = np.cos(np.radians(10))
_PATH_POSES = 25


@dataclass(frozen=True)
class Lesson:
    """The task, and what it was learned from, in the camera's frame."""

    task: Task
    trail: Trail
    fit: JointFit
    face: Face

    @property
    def summary(self) -> str:
        model, edge = self.task.model, self.task.frame.edge
        where = f", about the {edge.side} edge" + f" ({edge.length})" * (edge.length != "either") if edge else ""
        return f"{model.type}, by {model.in_words(model.range)}{where}"


def learn(recording: Recording, detector: Detector, name: str) -> Lesson:
    """`name` serves where the detector gives none. Raises SkillError."""
    trails = _moving_trails(recording)
    trail, tree = _main_part(trails)
    fit = fit_joint(trail.poses[:, :3, 3], Rotation.from_matrix(trail.poses[:, :3, :3]).as_quat())
    if fit.too_short or fit.model == "rigid":
        raise SkillError(Code.NO_MOTION, fit.note or "the part only jittered; open it further")
    face, rule = _outlined(trail, fit, detector)
    reach = float(np.nanmax(fit.values[fit.inliers]))
    if rule.edge is not None and fit.axis is not None:
        reach = max(reach, widest_swing(recording, face.corners, Hinge(fit.center, fit.axis)))
    if rule.path is not None:
        reach = float(np.linalg.norm(np.diff([pose.position for pose in rule.path], axis=0), axis=1).sum())
    world_T_camera = recording.world_T_camera
    seen = Object(
        name=name if face.name == UNNAMED else face.name,
        inset=face.inset,
        facing="unknown" if world_T_camera is None else facing(world_T_camera[:3, :3] @ face.normal),
        size=np.sort(np.linalg.norm(face.corners[[1, 3]] - face.corners[0], axis=1)).tolist(),
        box=np.round(face.box, 1).tolist(),
        outline=face.outline.round(1).tolist(),
    )
    spread = {"radius": fit.radius, "rms": fit.rms, "axis_sd": fit.axis_sd, "radius_sd": fit.radius_sd}
    model = Model.model_validate({"type": fit.model, "range": reach, **spread})
    grasp = trail.marker and trail.marker.grasp
    task = Task(
        object=seen, grasp=grasp or Grasp(ridge="handle" if face.inset else "tab"), model=model, frame=rule, tree=tree
    )
    return Lesson(task, trail, fit, face)


def _moving_trails(recording: Recording) -> list[Trail]:
    if not recording.frames:
        cause = (
            "the frames have almost no depth; move the camera back" if recording.without_depth else "no frame arrived"
        )
        raise SkillError(Code.CAMERA_LOST, cause)
    if trails := recording.trails():
        return trails
    if recording.markers:
        raise SkillError(
            Code.NO_MOTION,
            f"the marker {recording.markers[0]!r} was not seen to move; open the part slowly, without covering it",
        )
    raise SkillError(Code.NO_MOTION, "no marker was seen, and no flat part moved; start with no hand in the picture")


def _main_part(trails: list[Trail]) -> tuple[Trail, list[Link] | None]:
    """Of several, the first that is jointed to the world. The others ride on it, or move on their own."""
    if len(trails) == 1:
        return trails[0], None
    times, tracks = np.unique(np.concatenate([trail.times for trail in trails])), {}
    for trail in trails:
        rows, at = np.full((len(times), 7), np.nan), np.searchsorted(times, trail.times)
        rows[at] = np.hstack([trail.poses[:, :3, 3], Rotation.from_matrix(trail.poses[:, :3, :3]).as_quat()])
        tracks[trail.name] = Track(rows[:, :3], rows[:, 3:])
    edges = fit_tree(tracks)
    rooted = [edge.child for edge in edges if edge.parent == WORLD]
    links = [Link(parent=edge.parent, child=edge.child, type=edge.fit.model, range=edge.fit.span) for edge in edges]
    return next(trail for trail in trails if trail.name in rooted), links


def _outlined(trail: Trail, fit: JointFit, detector: Detector) -> tuple[Face, FrameRule]:
    """The motion settles whether the face is a cover or a cabinet's front: its hinge must lie on an edge."""
    grasp, failures = trail.marker and trail.marker.grasp, []
    guesses = (False, True) if grasp and grasp.ridge == "tab" else (None, True, False)
    for inset in (True,) if fit.model == "prismatic" else guesses:
        try:
            face = find_face(trail.closed, trail.on_part, detector, inset=inset, normal=trail.poses[0, :3, 2])
        except FrameError as error:
            failures.append(SkillError(Code.NO_OBJECT, f"the part cannot be outlined in the first frame: {error}"))
            continue
        try:
            return face, _rule(trail, fit, face)
        except FrameError as error:
            failures.append(SkillError(Code.NO_MODEL, str(error)))
    raise failures[0]


def _rule(trail: Trail, fit: JointFit, face: Face) -> FrameRule:
    camera_T_marker = squared_up(trail.poses[0], face.corners)
    marker_T_camera = inverse(camera_T_marker)
    if fit.axis is not None:
        outward = float(fit.axis @ face.normal)
        if fit.model == "revolute" and abs(outward) < _IN_PLANE:
            hold = Hold(trail.on_part[1], camera_T_marker[:3, 0]) if trail.marker else None
            return FrameRule(edge=learn_edge(face.corners, hold, Hinge(fit.center, fit.axis), fit.center_sd))
        if fit.model == "prismatic" and abs(outward) > _SQUARE:
            return FrameRule(axis=Line(direction=(0, 0, np.sign(outward))))
    if trail.marker is None:
        raise FrameError(f"this {fit.model} motion is about no edge and not along the normal, so it needs a marker")
    if fit.axis is None:
        return FrameRule(path=_path(trail, fit))
    point = moved(marker_T_camera, fit.center) * (fit.model == "revolute")
    return FrameRule(axis=Line(point=point.tolist(), direction=unit(marker_T_camera[:3, :3] @ fit.axis).tolist()))


def _path(trail: Trail, fit: JointFit) -> list[Pose]:
    """The fitted curve, with the orientations smoothed along it, from the marker's first pose."""
    assert fit.path is not None
    marker_T_camera, values = inverse(trail.poses[0]), fit.values[fit.inliers]
    lengths = np.append(0, np.cumsum(np.linalg.norm(np.diff(fit.path, axis=0), axis=1)))
    even = np.linspace(0, lengths[-1], _PATH_POSES)
    positions = moved(marker_T_camera, np.column_stack([np.interp(even, lengths, column) for column in fit.path.T]))
    turns = Rotation.from_matrix((marker_T_camera @ trail.poses[fit.inliers])[:, :3, :3]).as_rotvec()
    smooth = np.polynomial.polynomial.polyfit(values / lengths[-1], turns, [1, 2, 3])
    orientations = Rotation.from_rotvec(np.polynomial.polynomial.polyval(even / lengths[-1], smooth).T).as_quat()
    return [
        Pose(position=position, orientation=orientation)
        for position, orientation in zip((positions - positions[0]).tolist(), orientations.tolist(), strict=True)
    ]
