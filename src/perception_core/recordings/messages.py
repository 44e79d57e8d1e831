"""The two image message types, to and from their serialised forms."""

import struct
from functools import cache
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from perception_core.errors import FrameError
from perception_core.recordings.storage import ZSTD_MAGIC, Damaged, Topic, decompress

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"


@cache
def typestore(serialization: str = "cdr") -> Typestore:
    """Just the types needed: building a whole distribution's would take longer than reading most bags."""
    header = "std_msgs/Header header"
    sequence = ["uint32 seq"] if serialization == "ros1" else []
    layout = ["uint32 height", "uint32 width", "string encoding", "uint8 is_bigendian", "uint32 step"]
    store = get_typestore(Stores.EMPTY)
    for name, fields in {
        "std_msgs/msg/Header": [*sequence, "builtin_interfaces/Time stamp", "string frame_id"],
        IMAGE: [header, *layout, "uint8[] data"],
        COMPRESSED_IMAGE: [header, "string format", "uint8[] data"],
    }.items():
        store.register(get_types_from_msg("\n".join(fields), name))
    return store


def image_type(topic: Topic) -> str | None:
    """IMAGE or COMPRESSED_IMAGE, however the bag spells it; None for any other topic."""
    name = topic.type if "/msg/" in topic.type else topic.type.replace("/", "/msg/")
    return name if name in (IMAGE, COMPRESSED_IMAGE) and topic.serialization in ("cdr", "ros1") else None


def deserialize(data: bytes | memoryview, topic: Topic) -> Any:
    store, type_name = typestore(topic.serialization), str(image_type(topic))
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
