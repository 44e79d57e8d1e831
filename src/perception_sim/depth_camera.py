"""A MuJoCo scene as a stereo depth camera shows it."""

from contextlib import AbstractContextManager
from typing import Any

import cv2
import mujoco
import numpy as np
from numpy.typing import NDArray

from perception_core.camera.lens import Lens
from perception_core.errors import PerceptionError
from perception_core.geometry import Floats
from perception_sim.appearance import smooth_noise
from perception_sim.solids import THING, add_box, placed

SIZE = (1280, 720)
_FOCAL = 920.0
_NEAR, _FAR = 0.1, 6.0
_DEPTH_NOISE = 0.003
"""Times the square of the distance: 1.7 mm at 0.75 m, in patches about 8 pixels wide."""
_STEEPEST = 0.012
"""Depth is lost where it changes by more than this share from one of its pixels to the next."""

Picture = NDArray[np.uint8]
Depth = NDArray[np.float32]


class DepthCamera:
    """Its lens and flaws are drawn once. Call `add_to` on a model, and `enter` once it is compiled."""

    def __init__(self, world_T_camera: Floats, rng: np.random.Generator) -> None:
        self.world_T_camera, self._rng = world_T_camera, rng
        pinhole = Lens.centred(_FOCAL, SIZE)
        self.lens = Lens(pinhole.matrix, (rng.uniform(0, 0.06), rng.uniform(-0.02, 0.02), 0.0, 0.0, 0.0))
        # The distortion is smooth, so a coarse grid serves.
        coarse = np.stack(np.meshgrid(*(np.arange(-8, side + 16, 16) for side in SIZE)), axis=-1)
        sources = pinhole.project(self.lens.rays(coarse)).reshape(coarse.shape).astype(np.float32) - 0.5
        self._columns, self._rows = cv2.split(cv2.resize(sources, None, fx=16, fy=16)[16:-16, 16:-16])
        self._half = (SIZE[0] // 2, SIZE[1] // 2)
        self._warp = 1 + rng.normal(0, 0.001) + 0.0007 * smooth_noise(rng, self._half, (5, 4))
        self._grain = (rng.uniform(1, 3.5) * rng.standard_normal((SIZE[1] + 64, SIZE[0], 3), np.float32)).astype("i2")
        self._softness = rng.uniform(0.4, 0.8)
        self._gl: Any = None
        self._drawn: Any = None

    def add_to(self, spec: mujoco.MjSpec) -> None:
        fovy = np.degrees(2 * np.arctan(SIZE[1] / 2 / _FOCAL))
        # MuJoCo's cameras look along -z, with y up.
        spec.worldbody.add_camera(fovy=fovy, **placed(self.world_T_camera @ np.diag([1.0, -1, -1, 1])))
        body = spec.worldbody.add_body(**placed(self.world_T_camera))
        add_box(body, (-0.045, -0.013, -0.025), (0.045, 0.013, 0), (0.7, 0.7, 0.7), **THING)
        visual, spec.stat.extent = spec.visual, 1.0
        visual.global_.offwidth, visual.global_.offheight = SIZE
        visual.map.znear, visual.map.zfar = _NEAR, _FAR
        visual.quality.shadowsize, visual.quality.numslices, visual.quality.numstacks = 2048, 12, 8
        visual.quality.numquads = 1

    def enter(self, model: mujoco.MjModel) -> None:
        self._model, self._scene, self._view = model, mujoco.MjvScene(model, 400), mujoco.MjvCamera()
        self._view.type, self._view.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, 0
        self._forget()

    def close(self) -> None:
        self._forget()
        if self._gl is not None:
            self._gl.free()
            self._gl = None

    def _forget(self) -> None:
        if self._drawn is not None:
            with self._current():
                self._drawn.free()
            self._drawn = None

    def expose(self, data: mujoco.MjData) -> tuple[Picture, Depth]:
        """What the lens sees, with no noise yet."""
        colour, buffer = (
            cv2.remap(image, self._columns, self._rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            for image in self._render(data)
        )
        depth = _NEAR / (1 - cv2.resize(buffer, self._half, interpolation=cv2.INTER_AREA) * (1 - _NEAR / _FAR))
        return np.asarray(cv2.GaussianBlur(colour, (5, 5), self._softness), np.uint8), np.asarray(depth, np.float32)

    def sense(self, colour: Picture, depth: Depth) -> tuple[Picture, Depth]:
        """Stereo matching smooths steps, and fails at edges and in patches. Depth comes in whole millimetres."""
        rng, (width, height) = self._rng, self._half
        row = rng.integers(64)
        rgb = cv2.add(colour, self._grain[row : row + SIZE[1]], dtype=cv2.CV_8U)
        lost = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, np.ones((3, 3))) > 2 * _STEEPEST * depth
        lost |= (smooth_noise(rng, self._half, (width // 14, height // 14)) > 1.6) | (depth > 0.9 * _FAR)
        noise = _DEPTH_NOISE * depth**2 * smooth_noise(rng, self._half, (width // 4, height // 4))
        smooth = np.where(lost, np.float32("nan"), cv2.GaussianBlur(depth, (3, 3), 0) * self._warp + noise)
        return np.asarray(rgb, np.uint8), np.asarray(np.rint(1000 * cv2.resize(smooth, SIZE)) / 1000, np.float32)

    def _render(self, data: mujoco.MjData) -> tuple[Picture, Depth]:
        colour, depth = np.empty((*SIZE[::-1], 3), np.uint8), np.empty(SIZE[::-1], np.float32)
        everything, window = mujoco.mjtCatBit.mjCAT_ALL, mujoco.MjrRect(0, 0, *SIZE)
        mujoco.mjv_updateScene(self._model, data, mujoco.MjvOption(), None, self._view, everything, self._scene)
        with self._current():
            if self._drawn is None:
                self._drawn = mujoco.MjrContext(self._model, mujoco.mjtFontScale.mjFONTSCALE_50)
                mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._drawn)
            mujoco.mjr_render(window, self._scene, self._drawn)
            mujoco.mjr_readPixels(colour, depth, window, self._drawn)
        return np.asarray(cv2.flip(colour, 0), np.uint8), np.asarray(cv2.flip(depth, 0), np.float32)

    def _current(self) -> AbstractContextManager[Any]:
        if self._gl is None:
            try:
                from mujoco.egl import GLContext

                self._gl = GLContext(*SIZE)
            except (ImportError, AttributeError, RuntimeError) as error:
                raise PerceptionError(
                    f"cannot start headless OpenGL ({error}); run `sudo apt-get install libegl1 libgl1 libgl1-mesa-dri`"
                ) from error
        return self._gl.as_current()  # type: ignore[no-any-return]
