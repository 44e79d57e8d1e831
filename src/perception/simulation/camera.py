"""A camera driver's topics, fed with rendered frames."""

from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from perception.graphs.arguments import SIM
from perception.ros.convert import NANOSECONDS, image_message, time_message
from perception.ros.node import ManagedNode
from perception_core.camera.profile import info_topic, load_camera
from perception_core.geometry import focal_length
from perception_sim.lockstep import CAMERA_LATENCY

_FRAME = "sim_camera_color_optical_frame"


class SimulatedCamera:
    """A frame is stamped when it is taken and published a camera's latency later."""

    def __init__(self, node: ManagedNode[Any]) -> None:
        self._node = node
        topic = load_camera(SIM).color_topic
        self._images = node.create_publisher(Image, topic, 5)
        self._infos = node.create_publisher(CameraInfo, info_topic(topic), 5)
        self._on_the_way: deque[tuple[int, NDArray[np.uint8]]] = deque()
        self._last_slot = -1

    def close(self) -> None:
        self._node.destroy_publisher(self._images)
        self._node.destroy_publisher(self._infos)

    def aim(self, vertical_fov: float, rate: float) -> None:
        self._vertical_fov, self._period = vertical_fov, round(NANOSECONDS / rate)

    def due(self, now: int) -> bool:
        return now // self._period != self._last_slot

    def take(self, now: int, rgb: NDArray[np.uint8]) -> None:
        self._last_slot = now // self._period
        self._on_the_way.append((now, rgb))

    def deliver(self, now: int) -> None:
        while self._on_the_way and self._on_the_way[0][0] + CAMERA_LATENCY * NANOSECONDS <= now:
            taken, rgb = self._on_the_way.popleft()
            header = Header(stamp=time_message(taken), frame_id=_FRAME)
            self._images.publish(image_message(rgb, header))
            self._infos.publish(self._info(header, *rgb.shape[:2]))

    def _info(self, header: Header, height: int, width: int) -> CameraInfo:
        focal = focal_length(height, self._vertical_fov)
        projection = np.array([[focal, 0, (width - 1) / 2, 0], [0, focal, (height - 1) / 2, 0], [0, 0, 1, 0]])
        info = CameraInfo(header=header, height=height, width=width, distortion_model="plumb_bob", d=[0.0] * 5)
        info.k, info.r, info.p = projection[:, :3].flatten(), np.eye(3).flatten(), projection.flatten()
        return info
