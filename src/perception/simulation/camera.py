"""A camera driver's topics, fed with rendered frames."""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import TransformStamped
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from perception.graphs.arguments import SIM
from perception.ros.arm.names import driver_name
from perception.ros.convert import NANOSECONDS, image_message, time_message
from perception.ros.node import ManagedNode
from perception.ros.transforms import STATIC_QOS, STATIC_TOPIC
from perception_core.camera.lens import Lens
from perception_core.camera.profile import info_topic, load_camera
from perception_core.geometry import Floats
from perception_sim.lockstep import CAMERA_LATENCY

_FRAME = "sim_camera_color_optical_frame"


class SimulatedCamera:
    """A frame is stamped when it is taken and published a camera's latency later."""

    def __init__(self, node: ManagedNode[Any]) -> None:
        self._node = node
        topic = load_camera(SIM).color_topic
        self._images = node.create_publisher(Image, topic, 5)
        self._infos = node.create_publisher(CameraInfo, info_topic(topic), 5)
        self._depths = node.create_publisher(Image, load_camera(SIM).depth_topic, 1)
        self._poses = node.create_publisher(TFMessage, driver_name(STATIC_TOPIC, simulated=True), STATIC_QOS)
        self._on_the_way: deque[tuple[int, NDArray[np.uint8], Lens, NDArray[np.float32] | None]] = deque()
        self._depth: Callable[[], NDArray[np.float32]] | None = None
        self._depth_due = 0
        self._taken: int | None = None

    def close(self) -> None:
        for publisher in (self._images, self._infos, self._depths, self._poses):
            self._node.destroy_publisher(publisher)

    def mount(
        self, base: str, base_T_camera: Floats, depth: Callable[[], NDArray[np.float32]], depth_period: float = 0.0
    ) -> None:
        """From now on it is a calibrated depth camera."""
        self._depth_period = round(depth_period * NANOSECONDS)
        self._depth, link = depth, TransformStamped(header=Header(frame_id=base), child_frame_id=_FRAME)
        shift, turn = link.transform.translation, link.transform.rotation
        shift.x, shift.y, shift.z = base_T_camera[:3, 3].tolist()
        turn.x, turn.y, turn.z, turn.w = Rotation.from_matrix(base_T_camera[:3, :3]).as_quat().tolist()
        self._poses.publish(TFMessage(transforms=[link]))

    def due(self, now: int, rate: float) -> bool:
        return self._taken is None or (now * rate) // NANOSECONDS != (self._taken * rate) // NANOSECONDS

    def take(self, now: int, rgb: NDArray[np.uint8], lens: Lens) -> None:
        self._taken, depth = now, None
        if self._depth is not None and now >= self._depth_due:
            self._depth_due, depth = now + self._depth_period, self._depth()
        self._on_the_way.append((now, rgb, lens, depth))

    def deliver(self, now: int) -> None:
        while self._on_the_way and self._on_the_way[0][0] + CAMERA_LATENCY * NANOSECONDS <= now:
            taken, rgb, lens, depth = self._on_the_way.popleft()
            header = Header(stamp=time_message(taken), frame_id=_FRAME)
            info = _info(header, lens, *rgb.shape[:2])
            self._images.publish(image_message(rgb, header))
            self._infos.publish(info)
            if depth is not None:
                millimetres = np.nan_to_num(1000 * depth).round().astype("<u2")
                message = image_message(millimetres.view(np.uint8), header)
                message.width, message.encoding = millimetres.shape[1], "16UC1"
                self._depths.publish(message)


def _info(header: Header, lens: Lens, height: int, width: int) -> CameraInfo:
    projection = np.column_stack([lens.matrix, np.zeros(3)])
    info = CameraInfo(header=header, height=height, width=width, distortion_model="plumb_bob", d=lens.distortion)
    info.k, info.r, info.p = projection[:, :3].flatten(), np.eye(3).flatten(), projection.flatten()
    return info
