"""Where a camera's driver publishes."""

from perception_core.catalogue import find_profile
from perception_core.config import ConfigFile, load_config


class CameraProfile(ConfigFile):
    color_topic: str
    """Of type Image or CompressedImage. A name without a leading slash is under the node's namespace."""
    depth_topic: str = ""
    """Of type Image, aligned with the colour."""
    raw_depth_topic: str = ""
    """The depth camera's own picture. It is registered to the colour while `depth_topic` gives nothing."""


def load_camera(name: str) -> CameraProfile:
    return load_config(CameraProfile, find_profile("camera", name))


def raw_topic(image_topic: str) -> str:
    """Without the name of its transport."""
    return image_topic.removesuffix("/compressed").removesuffix("/compressedDepth")


def info_topic(image_topic: str) -> str:
    """By ROS convention, the image's sibling."""
    parent, slash, _ = raw_topic(image_topic).rpartition("/")
    return f"{parent}{slash}camera_info"
