"""RViz markers."""

from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from rclpy.qos import DurabilityPolicy, QoSProfile
from scipy.spatial.transform import Rotation
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from perception_core.arm.collision.model import CollisionModel
from perception_core.arm.collision.shapes import Shape
from perception_core.geometry import Floats, transform

_COLOURS = {
    "workspace": (0, 1, 0, 0.05),
    "obstacles": (0.6, 0.6, 0.6, 1),
    "keep_out": (1, 0, 0, 0.25),
    "targets": (1, 1, 1, 1),
    "arm": (1, 0.6, 0, 1),
    "tool": (0.3, 0.3, 0.3, 1),
    "held": (0.2, 0.5, 1, 0.7),
    "cup": (0.6, 0.9, 1, 0.5),
    "outline": (0, 0.8, 1, 1),
    "opened": (0, 0.8, 1, 0.4),
    "axis": (1, 1, 0, 1),
    "arc": (1, 0.25, 0.8, 1),
    "tool path": (1, 1, 1, 0.6),
    "planned arm": (1, 0.6, 0, 0.25),
    "frame x": (1, 0, 0, 1),
    "frame y": (0, 1, 0, 1),
    "frame z": (0, 0, 1, 1),
}
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
"""For what is published once and should still show in an RViz that starts later."""


def cell_markers(model: CollisionModel, positions: Floats) -> MarkerArray:
    """The cell, and the arm in it with its tool and what it holds."""
    cell, frames = model.cell, model.arm.chain.frames(positions)
    low, high = np.array([cell.workspace.min, cell.workspace.max])
    markers = [
        arm_marker("arm", frames),
        _marker("workspace", Marker.CUBE, transform((low + high) / 2), high - low),
        *(_marker("targets", Marker.ARROW, pose.matrix(), (0.06, 0.008, 0.008)) for pose in cell.targets.values()),
        *(_shape("obstacles", shape, np.eye(4)) for shape in cell.obstacles.values()),
        *(_shape("keep_out", shape, np.eye(4)) for shape in cell.keep_out.values()),
        *(_shape("tool", shape, frames[-1]) for shape in cell.tool.shapes),
        *(_shape("held", shape, frames[-1]) for shape in model.held),
    ]
    return numbered(markers, model.arm.profile.base_link)


def numbered(markers: Sequence[Marker], frame: str) -> MarkerArray:
    """In place of whatever the topic showed before."""
    markers = [Marker(action=Marker.DELETEALL), *markers]
    for number, marker in enumerate(markers):
        marker.id, marker.header.frame_id = number, frame
    return MarkerArray(markers=markers)


def line_marker(group: str, points: Floats, width: float = 0.003) -> Marker:
    marker = _marker(group, Marker.LINE_STRIP, np.eye(4), (width, 0, 0))
    marker.points = [Point(**_named("xyz", point)) for point in points]
    return marker


def arm_marker(group: str, frames: Floats) -> Marker:
    return line_marker(group, np.vstack([np.zeros(3), frames[:, :3, 3]]), 0.05)


def pose_message(pose: Floats) -> Pose:
    turn = Rotation.from_matrix(pose[:3, :3]).as_quat()
    return Pose(position=Point(**_named("xyz", pose[:3, 3])), orientation=Quaternion(**_named("xyzw", turn)))


def cup_marker(cup: Shape | None, frame: str) -> Marker:
    marker = _shape("cup", cup, np.eye(4)) if cup else Marker(ns="cup", action=Marker.DELETE)
    marker.header.frame_id = frame
    return marker


def _shape(group: str, shape: Shape, base_T_parent: Floats) -> Marker:
    kind = Marker.SPHERE if shape.sphere else Marker.CYLINDER if shape.cylinder else Marker.CUBE
    return _marker(group, kind, base_T_parent @ shape.matrix(), 2 * (shape.half_size + (shape.sphere or 0)))


def _marker(group: str, kind: int, pose: Floats, size: Sequence[float] | Floats) -> Marker:
    marker = Marker(ns=group, type=kind, scale=Vector3(**_named("xyz", size)))
    marker.color = ColorRGBA(**_named("rgba", _COLOURS[group]))
    marker.pose = pose_message(pose)
    return marker


def _named(names: str, values: Sequence[float] | Floats) -> dict[str, float]:
    return dict(zip(names, map(float, values), strict=True))
