"""A live point cloud, with the arm and what it holds taken out."""

import time
from typing import Any

import numpy as np
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from perception.graphs.arguments import SIM
from perception.ros.arm.node import ArmNode
from perception.ros.convert import byte_array, to_seconds
from perception.ros.fixed_frames import FixedFrames
from perception.ros.newest import NewestWorker
from perception_core.arm.collision.cloud import obstacle_points
from perception_core.errors import FrameError
from perception_core.geometry import Floats, moved
from perception_core.outcome import Code, SkillError
from perception_core.pointcloud import decode_points

_MAX_AGE = 2.0
_MAX_JOINT_OFFSET = 0.1
_FIELDS = [PointField(name=axis, offset=4 * i, datatype=PointField.FLOAT32, count=1) for i, axis in enumerate("xyz")]


class LiveObstacles:
    """The cloud's frame is fixed: the arm's base, a target of the cell file, or joined to the base on /tf_static."""

    def __init__(self, node: ArmNode[Any], topic: str) -> None:
        self._node = node
        self._frames = FixedFrames(node, node.model.cell, node.model.arm.profile.base_link, node.settings.robot == SIM)
        self._publisher = node.create_publisher(PointCloud2, "arm/obstacles", 1)
        self._worker: NewestWorker[tuple[PointCloud2, Floats]] = NewestWorker(self._filter)
        newest = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        self._subscription = node.create_subscription(PointCloud2, topic, self._receive, newest)
        self._points, self._filtered = np.empty((0, 3)), -np.inf
        self._problem = ""

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)
        self._worker.close()
        self._frames.close()
        self._node.destroy_publisher(self._publisher)

    def points(self) -> Floats:
        """In the base frame. A motion is refused rather than planned blind."""
        if time.monotonic() - self._filtered > _MAX_AGE:
            topic = self._subscription.topic_name
            raise SkillError(Code.NOT_READY, f"no usable point cloud on {topic}: {self._problem or 'none arrives'}")
        return self._points

    def _receive(self, cloud: PointCloud2) -> None:
        stamp = to_seconds(cloud.header.stamp)
        try:
            joints = self._node.client.feed.nearest(stamp)
        except SkillError as error:
            self._problem = str(error)
            return
        if abs(joints.time - stamp) > _MAX_JOINT_OFFSET:
            self._problem = "no joint state is near its stamp; check the clocks"
        else:
            self._worker.offer((cloud, joints.positions))

    def _filter(self, item: tuple[PointCloud2, Floats]) -> None:
        (cloud, positions), model = item, self._node.model
        base = model.arm.profile.base_link
        try:
            base_T_cloud = self._frames.pose(cloud.header.frame_id)
            points = decode_points(cloud)
            # Drivers mark missing depth with NaN or zero.
            if not (np.isfinite(points) & (points != 0)).any():
                raise FrameError("it holds no depth; is the camera covered?")
            points = obstacle_points(model, moved(base_T_cloud, points), positions)
        except Exception as error:  # The next cloud may be fine.
            self._problem = self._node.explain(error)
            return
        self._points, self._filtered, self._problem = points, time.monotonic(), ""
        message = PointCloud2(header=Header(stamp=cloud.header.stamp, frame_id=base), fields=_FIELDS, is_dense=True)
        message.height, message.width, message.point_step, message.row_step = 1, len(points), 12, 12 * len(points)
        message.data = byte_array(points.astype("<f4").view(np.uint8))
        self._publisher.publish(message)
