"""Between the library's arrays and ROS messages. Images come in through perception_core.camera.decode."""

import array
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from builtin_interfaces.msg import Duration, Time
from numpy.typing import NDArray
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from perception_core.camera.region import Box
from perception_core.config import Pose, validated
from perception_core.stamps import NANOSECONDS as NANOSECONDS
from perception_core.stamps import to_nanoseconds as to_nanoseconds
from perception_core.stamps import to_seconds as to_seconds

if TYPE_CHECKING:  # It brings SciPy, which camera nodes do not need.
    from perception_core.arm.trajectory import Trajectory


def byte_array(content: NDArray[np.uint8]) -> "array.array[int]":
    """rclpy checks any other kind of sequence byte by byte, which takes 200 ms for a 720p image."""
    data = array.array("B")
    data.frombytes(np.ascontiguousarray(content).reshape(-1).data)
    return data


def image_message(pixels: NDArray[np.uint8], header: Header) -> Image:
    """`pixels` is RGB (H, W, 3) or grey (H, W)."""
    height, width = pixels.shape[:2]
    encoding = "rgb8" if pixels.ndim == 3 else "mono8"
    step = pixels.size // height
    return Image(header=header, height=height, width=width, encoding=encoding, step=step, data=byte_array(pixels))


def time_message(nanoseconds: int) -> Time:
    return Time(sec=nanoseconds // NANOSECONDS, nanosec=nanoseconds % NANOSECONDS)


def duration_message(seconds: float) -> Duration:
    whole, rest = divmod(round(seconds * NANOSECONDS), NANOSECONDS)
    return Duration(sec=whole, nanosec=rest)


def trajectory_message(trajectory: "Trajectory", names: Sequence[str]) -> JointTrajectory:
    """Stamped zero, which means "start now" whatever the controller's clock says."""
    columns = (trajectory.times, trajectory.positions, trajectory.velocities, trajectory.accelerations)
    points = [
        JointTrajectoryPoint(positions=q, velocities=dq, accelerations=ddq, time_from_start=duration_message(seconds))
        for seconds, q, dq, ddq in zip(*(column[1:].tolist() for column in columns), strict=True)
    ]
    return JointTrajectory(joint_names=list(names), points=points)


def pose_matrix(position: Any, turn: Any) -> NDArray[np.float64]:
    """From the two parts of a Pose or a Transform. Raises InputError."""
    values = {"position": (position.x, position.y, position.z), "orientation": (turn.x, turn.y, turn.z, turn.w)}
    return validated(Pose, values, "pose").matrix()


def or_nan(value: float | None) -> float:
    return math.nan if value is None else float(value)


def box_field(box: Box | None) -> list[float]:
    return [math.nan] * 4 if box is None else [float(value) for value in box]


def box_from_field(values: Sequence[float]) -> Box | None:
    return Box(*map(float, values)) if all(map(math.isfinite, values)) else None
