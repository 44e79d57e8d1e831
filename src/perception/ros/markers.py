"""RViz markers."""

from collections.abc import Sequence

from geometry_msgs.msg import Point, Quaternion, Vector3
from scipy.spatial.transform import Rotation
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker

from perception_core.geometry import Floats


def shape(name: str, kind: int, frame: str, pose: Floats, size: Sequence[float], rgba: Sequence[float]) -> Marker:
    marker = Marker(ns=name, type=kind, scale=Vector3(**_named("xyz", size)), color=ColorRGBA(**_named("rgba", rgba)))
    marker.header.frame_id = frame
    marker.pose.position = Point(**_named("xyz", pose[:3, 3]))
    marker.pose.orientation = Quaternion(**_named("xyzw", Rotation.from_matrix(pose[:3, :3]).as_quat()))
    return marker


def points(positions: Floats) -> list[Point]:
    return [Point(**_named("xyz", position)) for position in positions]


def _named(names: str, values: Sequence[float] | Floats) -> dict[str, float]:
    return dict(zip(names, map(float, values), strict=True))
