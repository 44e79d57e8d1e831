"""A colour picture with its depth."""

from dataclasses import dataclass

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
