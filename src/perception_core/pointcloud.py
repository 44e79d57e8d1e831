"""Points from anything shaped like a sensor_msgs PointCloud2."""

from typing import Any

import numpy as np

from perception_core.errors import FrameError
from perception_core.geometry import Floats

_FLOAT_SIZES = {7: 4, 8: 8}


def decode_points(cloud: Any) -> Floats:
    """(m, 3), with NaN where the cloud has it."""
    fields = {field.name: field for field in cloud.fields}
    if any(axis not in fields or fields[axis].datatype not in _FLOAT_SIZES for axis in "xyz"):
        raise FrameError(f"the point cloud needs float fields x, y and z; it has {', '.join(fields) or 'none'}")
    if not cloud.height * cloud.width:
        return np.empty((0, 3))
    if cloud.point_step < 12 or cloud.row_step < cloud.width * cloud.point_step:
        raise FrameError("the point cloud's point_step or row_step is too small for its points")
    order, shape, strides = (
        "<>"[bool(cloud.is_bigendian)],
        (cloud.height, cloud.width),
        (cloud.row_step, cloud.point_step),
    )
    try:
        axes = [
            np.ndarray(
                shape, f"{order}f{_FLOAT_SIZES[fields[axis].datatype]}", cloud.data, fields[axis].offset, strides
            )
            for axis in "xyz"
        ]
    except (TypeError, ValueError):
        raise FrameError(f"the point cloud's {len(cloud.data)} bytes are too few for {shape[1]}x{shape[0]}") from None
    return np.stack(axes, axis=-1, dtype=float).reshape(-1, 3)
