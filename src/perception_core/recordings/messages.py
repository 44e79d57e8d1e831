"""A camera's message types, to and from their serialised forms."""

import struct
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from perception_core.errors import FrameError
from perception_core.recordings.storage import ZSTD_MAGIC, Damaged, Topic, decompress

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
TF = "tf2_msgs/msg/TFMessage"
TRANSFORM = "geometry_msgs/msg/Transform"
FLOAT = "std_msgs/msg/Float32"


@cache
def typestore(serialization: str = "cdr") -> Typestore:
    """Just the types needed: building a whole distribution's would take longer than reading most bags."""
    header = "std_msgs/Header header"
    sequence = ["uint32 seq"] if serialization == "ros1" else []
    layout = ["uint32 height", "uint32 width", "string encoding", "uint8 is_bigendian", "uint32 step"]
    lens = ["string distortion_model", "float64[] d", "float64[9] k", "float64[9] r", "float64[12] p"]
    region = [f"uint32 {name}" for name in ("x_offset", "y_offset", "height", "width")]
    store = get_typestore(Stores.EMPTY)
    for name, fields in {
        "std_msgs/msg/Header": [*sequence, "builtin_interfaces/Time stamp", "string frame_id"],
        IMAGE: [header, *layout, "uint8[] data"],
        COMPRESSED_IMAGE: [header, "string format", "uint8[] data"],
        "sensor_msgs/msg/RegionOfInterest": [*region, "bool do_rectify"],
        CAMERA_INFO: [header, *layout[:2], *lens, "uint32 binning_x", "uint32 binning_y", "RegionOfInterest roi"],
        "geometry_msgs/msg/Vector3": [f"float64 {axis}" for axis in "xyz"],
        "geometry_msgs/msg/Quaternion": [f"float64 {axis}" for axis in "xyzw"],
        TRANSFORM: ["Vector3 translation", "Quaternion rotation"],
        "geometry_msgs/msg/TransformStamped": [header, "string child_frame_id", "Transform transform"],
        TF: ["geometry_msgs/TransformStamped[] transforms"],
        FLOAT: ["float32 data"],
    }.items():
        store.register(get_types_from_msg("\n".join(fields), name))
    return store


def build(type_name: str, *fields: Any) -> Any:
    """A message from its fields in wire order."""
    kind: Any = typestore().types[type_name]
    return kind(*fields)


def build_header(stamp_ns: int, frame_id: str) -> Any:
    return build("std_msgs/msg/Header", build("builtin_interfaces/msg/Time", *divmod(stamp_ns, 10**9)), frame_id)


def build_tf(header: Any, child: str, parent_T_child: NDArray[np.float64]) -> Any:
    """A TFMessage of one transform, whose parent is the header's frame."""
    from scipy.spatial.transform import Rotation  # Slow to import, and most bags are read for pictures alone.

    shift = build("geometry_msgs/msg/Vector3", *parent_T_child[:3, 3].tolist())
    turn = build("geometry_msgs/msg/Quaternion", *Rotation.from_matrix(parent_T_child[:3, :3]).as_quat().tolist())
    return build(TF, [build("geometry_msgs/msg/TransformStamped", header, child, build(TRANSFORM, shift, turn))])


def message_type(topic: Topic) -> str | None:
    """As ROS 2 spells it, however the bag does; None if the serialisation cannot be read."""
    name = topic.type if "/msg/" in topic.type else topic.type.replace("/", "/msg/")
    return name.replace("tf/msg/tfMessage", TF) if topic.serialization in ("cdr", "ros1") else None


def image_type(topic: Topic) -> str | None:
    """IMAGE or COMPRESSED_IMAGE; None for any other topic."""
    return name if (name := message_type(topic)) in (IMAGE, COMPRESSED_IMAGE) else None


def deserialize(data: bytes | memoryview, topic: Topic) -> Any:
    store, type_name = typestore(topic.serialization), str(message_type(topic))
    try:
        if topic.serialization == "ros1":
            # Not store.deserialize_ros1, which refuses the extra fields that camera SDKs append to Image.
            definition = store.get_msgdef(type_name)
            return definition.deserialize_ros1(memoryview(data), 0, definition.cls, store)[0]
        # Only metadata.yaml says that messages are compressed, and it may be missing; CDR never starts like zstd.
        cdr = decompress(data, "zstd") if data[:4] == ZSTD_MAGIC else data
        return store.deserialize_cdr(memoryview(cdr), type_name)
    except (SerdeError, Damaged, IndexError, ValueError, struct.error) as error:
        raise FrameError("the message is corrupt") from error
