"""A colour picture with its depth."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from perception_core.camera.lens import Lens


@dataclass(frozen=True, eq=False)
class RgbdFrame:
    time: float
    """The colour's stamp, in seconds."""
    rgb: NDArray[np.uint8]
    depth: NDArray[np.float32]
    """Metres along the optical axis for each pixel of `rgb`; NaN where missing."""
    lens: Lens
    frame_id: str = ""
    world_T_camera: NDArray[np.float64] | None = None
    """At `time`. None when no world frame was asked for."""

    def points(self, step: int = 1) -> NDArray[np.float32]:
        """(rows, columns, 3) in the camera's frame, for every `step`th pixel from the first; NaN where missing."""
        return self.lens.ray_grid(self.depth.shape, step) * self.depth[::step, ::step, None]


def is_aligned(depth: Any, frame_id: str, shape: tuple[int, ...]) -> bool:
    """Whether a depth message has the colour's frame and size. A compressed one states only its frame."""
    size = (depth.height, depth.width) if hasattr(depth, "width") else shape[:2]
    return bool(depth.header.frame_id == frame_id and size == shape[:2])
