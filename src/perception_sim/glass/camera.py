"""A camera that watches one glass being filled, fast enough to stand in for a real one."""

import zipfile
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from perception_core.errors import InputError
from perception_core.files import atomic_path
from perception_core.geometry import Floats, transform
from perception_core.resources import cache_dir
from perception_sim.glass.stage import VERTICAL_FOV, Stage
from perception_sim.glass.view import body_mask, front_rows

_VERSION = 1
"""Raise it when the pictures change, so that cached ones are not used."""
_LEVELS = np.concatenate([[0, 0.015, 0.04], np.linspace(0.08, 0.95, 14), [0.985, 1]])
_DRY = 0.004
_LOOKS = 3
"""Still water, and two moments of a pour."""
_MOST_TRACED_ROWS = 480
_NOISE = 2.0
_DEPTH_NOISE = 0.001
"""Metres to each step of the colour's noise."""


class CupCamera:
    """Shows the `Stage` of its seed. Lengths are metres.

    The glass is rendered ahead at a few levels, and the nearest is stretched so that its surface is where it should be.
    """

    vertical_fov = VERTICAL_FOV

    def __init__(self, seed: int, size: tuple[int, int] = (640, 480), dyed: bool = False) -> None:
        if seed < 0 or not 64 <= size[1] <= size[0] <= 4096:
            raise InputError(
                f"no camera has seed {seed} and size {size}; give a seed from 0, and 64 <= height <= width <= 4096"
            )
        self.size, self._dyed = size, dyed
        rows = min(size[1], _MOST_TRACED_ROWS)
        self.stage = stage = Stage(seed, (round(rows * size[0] / size[1]), rows))
        glass = stage.glass
        self.inner_height, self.rim_height = glass.inner_height, glass.rim
        self.rim_radius = float(glass.inner_radius(glass.rim))
        self._fills = np.linspace(0, 1, 501)
        self._volumes = glass.volumes(self._fills)
        self._inside = cv2.blur(body_mask(stage.window, glass, 0, glass.rim), (3, 3)) / np.float32(255)
        self._columns, self._rows = np.indices(self._inside.shape, np.float32)[::-1]

        path = cache_dir() / "glass" / f"v{_VERSION}-seed{seed}-{stage.view.width}x{rows}{'-dyed' * dyed}.npz"
        self._backdrop, self._windows = _load(path) or self._render(path)
        self._noise = np.rint(
            _NOISE * np.random.default_rng(seed).standard_normal(6 * size[0] * size[1], np.float32)
        ).astype(np.int8)

    def placed(self, rim_centre: Floats) -> Floats:
        """The camera's pose in a frame with z up, in which the glass's rim is at `rim_centre`."""
        return transform(rim_centre - (0, 0, self.rim_height)) @ self.stage.glass_T_camera

    def volume_at(self, fill: float) -> float:
        """Cubic metres."""
        return float(np.interp(fill, self._fills, self._volumes))

    def fill_at(self, volume: float) -> float:
        """1 when the glass overflows."""
        return float(np.interp(volume, self._volumes, self._fills))

    def frame(self, fill: float, flow: float, rng: np.random.Generator) -> NDArray[np.uint8]:
        """RGB. Any `flow` (m^3/s) above 0 shows a stream, ripples and bubbles; they do not grow with it."""
        fill = min(max(fill, 0.0), 1.0)
        level = 0 if fill < _DRY else 1 + int(np.abs(_LEVELS[1:] - fill).argmin())
        window = self._windows[level, rng.integers(1, _LOOKS) if flow > 0 else 0]
        rim, wanted, rendered, bottom = front_rows(self.stage.view, self.stage.glass, [1, fill, _LEVELS[level], 0])
        shift = np.interp(self._rows[:, :1] + 0.5, (rim - 1e-3, wanted, bottom + 1e-3), (0, rendered - wanted, 0))
        rows = self._rows + shift.astype(np.float32) * self._inside
        stretched = cv2.remap(window, self._columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        return self.framed(np.asarray(stretched, np.uint8), rng)

    def framed(self, window: NDArray[np.uint8], rng: np.random.Generator) -> NDArray[np.uint8]:
        """The whole noisy frame around a picture of the stage's window."""
        image = self._backdrop.copy()
        image[self.stage.view.slices(self.stage.window)] = window
        shown = cv2.resize(image, self.size)
        return np.asarray(cv2.add(shown, self._some_noise(shown.shape, rng), dtype=cv2.CV_8U), np.uint8)

    def depth(self, rng: np.random.Generator) -> NDArray[np.float32]:
        """Aligned with the colour. As with a real sensor, the glass gives NaN or the depth of what lies behind it."""
        return self._depth + np.float32(_DEPTH_NOISE) * self._some_noise(self._depth.shape, rng)

    @cached_property
    def _depth(self) -> NDArray[np.float32]:
        stage, depth = self.stage, self.stage.depth_without_glass()
        depth[body_mask(stage.view, stage.glass, stage.glass.rim / 2, stage.glass.rim) > 0] = np.nan
        return np.asarray(cv2.resize(depth, self.size), np.float32)

    def _some_noise(self, shape: tuple[int, ...], rng: np.random.Generator) -> NDArray[np.int8]:
        count = int(np.prod(shape))
        return self._noise[rng.integers(count) :][:count].reshape(shape)

    def _render(self, path: Path) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        backdrop = self.stage.backdrop()
        windows = np.empty((len(_LEVELS), _LOOKS, *self._inside.shape, 3), np.uint8)
        order = list(np.ndindex(windows.shape[:2]))
        # Backwards, the dyed water has other ripples and bubbles than the clear.
        for level, look in tqdm(order[:: -1 if self._dyed else 1], "rendering the glass", leave=False, disable=None):
            windows[level, look] = self.stage.in_window(float(_LEVELS[level]), look > 0, self._dyed)
        with atomic_path(path) as draft:
            np.savez_compressed(draft, backdrop, windows)
        return backdrop, windows


def _load(path: Path) -> tuple[NDArray[np.uint8], NDArray[np.uint8]] | None:
    try:
        with path.open("rb") as file, np.load(file) as stored:
            return stored["arr_0"], stored["arr_1"]
    except (OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile):
        return None
