"""A plate in front of a leaning wall, as any depth camera would see it and its driver would send it."""

import numpy as np
from scipy.spatial.transform import Rotation

from perception_core.camera.lens import Lens
from perception_core.geometry import transform
from perception_core.recordings.messages import build_header, build_tf
from perception_core.recordings.rgbd import depth_message, info_message
from perception_core.recordings.writer import color_message

COLOR_SHAPE, DEPTH_SHAPE = (120, 160), (72, 80)
COLOR = Lens(Lens.centred(110, COLOR_SHAPE[::-1]).matrix, (0.330, -2.489, 0, 0, 1.454, 0.209, -2.303, 1.375))
DEPTH = Lens(Lens.centred(42, DEPTH_SHAPE[::-1]).matrix, (0.548, -0.021, 0, 0, -0.003, 0.890, 0.086, -0.014))
COLOR_T_DEPTH = transform((-0.032, -0.002, 0.004), Rotation.from_euler("xz", (-0.086, 0.01)))
START_NS, PERIOD_NS = 1_700_000_000 * 10**9, 10**8
COLOR_TOPIC, DEPTH_TOPIC = "/rgb/image_raw", "/depth/image_raw"


def seen(lens, shape, color_T_camera=None):
    """Depth by casting rays, with the scene in the colour camera's frame."""
    pose = np.eye(4) if color_T_camera is None else color_T_camera
    origin, rays, normal = pose[:3, 3], lens.ray_grid(shape) @ pose[:3, :3].T, np.array([0.2, 0.1, 1])
    to_plate, to_wall = (0.4 - origin[2]) / rays[..., 2], (1.2 - origin @ normal) / (rays @ normal)
    on_plate = (abs(origin + to_plate[..., None] * rays)[..., :2] < 0.1).all(axis=-1)
    return np.where(on_plate, to_plate, to_wall).astype(np.float32)


def world_T_color(seconds):
    """Since the start. Its speed is constant, so interpolation is exact."""
    return transform((0.1 * seconds, 0, 0.5), Rotation.from_euler("z", 0.3 * seconds))


def driver_messages(count=6, offset_ns=200_000, start_ns=START_NS):
    """(topic, log time, message) of an Azure Kinect with raw depth, on a moving arm whose TF comes late."""
    raw = seen(DEPTH, DEPTH_SHAPE, COLOR_T_DEPTH)
    yield "/tf_static", start_ns, build_tf(build_header(0, "base"), "rgb", np.eye(4))
    yield "/tf_static", start_ns, build_tf(build_header(0, "depth_mount"), "depth", COLOR_T_DEPTH)
    yield "/tf_static", start_ns, build_tf(build_header(0, "base"), "depth_mount", np.eye(4))
    for index in range(-1, count):
        now = start_ns + index * PERIOD_NS
        if index >= 0:
            color, depth = build_header(now, "rgb"), build_header(now + offset_ns, "depth")
            yield COLOR_TOPIC, now, color_message(color, np.full((*COLOR_SHAPE, 3), index, np.uint8), index, False)
            yield DEPTH_TOPIC, now, depth_message(depth, raw + np.float32(index / 1000))
            yield "/rgb/camera_info", now, info_message(color, COLOR, COLOR_SHAPE)
            yield "/depth/camera_info", now, info_message(depth, DEPTH, DEPTH_SHAPE)
        later = now + PERIOD_NS // 3
        pose = world_T_color((later - start_ns) / 1e9)
        yield "/tf", max(later, start_ns), build_tf(build_header(later, "world"), "base", pose)
