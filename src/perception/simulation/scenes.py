"""What the simulator node can show. Each renderer is imported only by its own scene, since both are slow to load."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from perception_core.camera.lens import Lens
from perception_core.geometry import focal_length
from perception_core.liquid.pouring.setup import PourSetup
from perception_sim.pouring import PourScene

Truth = dict[str, str | float]
_SIZE = (640, 480)


class Scene(Protocol):
    lens: Lens

    @property
    def frame_rate(self) -> float: ...

    def advance(self, seconds: float) -> None: ...

    def view(self) -> tuple[NDArray[np.uint8], Truth]: ...

    def close(self) -> None: ...


class ClothView:
    frame_rate = 15.0

    def __init__(self, seed: int) -> None:
        from perception_sim.cloth.camera import ClothCamera

        self._camera = ClothCamera(seed)
        self.lens = _pinhole(self._camera.vertical_fov)
        self._seconds = 0.0

    def advance(self, seconds: float) -> None:
        self._seconds += seconds

    def view(self) -> tuple[NDArray[np.uint8], Truth]:
        rgb, state = self._camera.frame(self._seconds)
        return rgb, {"state": state, "duration": self._camera.duration}

    def close(self) -> None:
        self._camera.close()


class PourView:
    frame_rate = 30.0

    def __init__(self, setup: PourSetup, seed: int, start_fill: float) -> None:
        from perception_sim.glass.camera import CupCamera

        self._camera = CupCamera(seed)
        self.lens = _pinhole(self._camera.vertical_fov)
        self.scene = PourScene(setup, self._camera, seed, start_fill)
        self.base_T_camera = self._camera.placed(setup.rim_centre())
        self._rng = np.random.default_rng(seed)

    def depth(self) -> NDArray[np.float32]:
        return self._camera.depth(self._rng)

    def advance(self, seconds: float) -> None:
        self.scene.advance(seconds)

    def view(self) -> tuple[NDArray[np.uint8], Truth]:
        fill, water = self.scene.fill, self.scene.water
        return self._camera.frame(fill, water.arriving, self._rng), {"fill": fill, "spilled": water.spilled}

    def close(self) -> None:
        """Its frames are plain arrays."""


def _pinhole(vertical_fov: float) -> Lens:
    return Lens.centred(focal_length(_SIZE[1], vertical_fov), _SIZE)
