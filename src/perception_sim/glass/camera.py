"""A camera that watches one glass being filled, fast enough to stand in for a real one."""

import math
import zipfile
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from perception_core.errors import InputError
from perception_core.files import atomic_path
from perception_core.geometry import focal_length
from perception_core.resources import cache_dir
from perception_sim.appearance import Appearance
from perception_sim.glass.dataset import CAMERA, to_bytes
from perception_sim.glass.room import random_room
from perception_sim.glass.surfaces import Water, surfaces
from perception_sim.glass.tracing import GlassScene, Layout
from perception_sim.glass.vessel import drinking_glass
from perception_sim.glass.view import View, body_mask, cup_box, front_rows, outline

_VERSION = 1
"""Raise it when the pictures change, so that cached ones are not used."""
_LEVELS = np.concatenate([[0, 0.015, 0.04], np.linspace(0.08, 0.95, 14), [0.985, 1]])
_DRY = 0.004
_LOOKS = 3
"""Still water, and two moments of a pour."""
_MOST_TRACED_ROWS = 480
_MEAN_RADIANCE = 0.25
_NOISE = 2.0


class CupCamera:
    """One drinking glass and room for each seed; training never sees them. Lengths are metres.

    The glass is rendered ahead at a few levels, and the nearest is stretched so that its surface is where it should be.
    """

    vertical_fov = math.radians(42)

    def __init__(self, seed: int, size: tuple[int, int] = (640, 480)) -> None:
        if seed < 0 or not 64 <= size[1] <= size[0] <= 4096:
            raise InputError(
                f"no camera has seed {seed} and size {size}; give a seed from 0, and 64 <= height <= width <= 4096"
            )
        self._seed, self._size = seed, size
        rng = np.random.default_rng([CAMERA, seed])
        self._glass = glass = drinking_glass(rng)
        self.inner_height, self.rim_height = glass.inner_height, glass.rim
        self.rim_radius = float(glass.inner_radius(glass.rim))
        self._fills = np.linspace(0, 1, 501)
        self._volumes = glass.volumes(self._fills)

        rows = min(size[1], _MOST_TRACED_ROWS)
        focal = focal_length(rows, self.vertical_fov)
        distance = glass.rim * focal / (rows * rng.uniform(0.4, 0.48))
        turn = (0, rng.uniform(-0.06, 0.06), rng.normal(0, 0.008))
        target, elevation = np.array([0, 0, 0.65 * glass.rim]), math.radians(rng.uniform(5, 20))
        self._view = View.towards(target, distance, elevation, turn, focal, (round(rows * size[0] / size[1]), rows))
        box = cup_box(self._view, glass)
        self._window = self._view.window(box.x0 - 4, 0, box.width + 9, min(box.y1 + 4, rows))
        self._inside = cv2.blur(body_mask(self._window, glass, 0, glass.rim), (3, 3)) / np.float32(255)
        self._columns, self._rows = np.indices(self._inside.shape, np.float32)[::-1]

        path = cache_dir() / "glass" / f"v{_VERSION}-seed{seed}-{self._view.width}x{rows}.npz"
        self._backdrop, self._windows = _load(path) or self._render(path, rng)
        self._noise = np.rint(
            _NOISE * np.random.default_rng(seed).standard_normal(6 * size[0] * size[1], np.float32)
        ).astype(np.int8)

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
        rim, wanted, rendered, bottom = front_rows(self._view, self._glass, [1, fill, _LEVELS[level], 0])
        shift = np.interp(self._rows[:, :1] + 0.5, (rim - 1e-3, wanted, bottom + 1e-3), (0, rendered - wanted, 0))
        rows = self._rows + shift.astype(np.float32) * self._inside
        image = self._backdrop.copy()
        image[self._view.slices(self._window)] = cv2.remap(
            window, self._columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
        )
        shown = cv2.resize(image, self._size)
        noise = self._noise[rng.integers(shown.size) :][: shown.size].reshape(shown.shape)
        return np.asarray(cv2.add(shown, noise, dtype=cv2.CV_8U), np.uint8)

    def _render(self, path: Path, rng: np.random.Generator) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        glass, layout = self._glass, Layout(rng.uniform(0.12, 0.3), rng.uniform(0.35, 0.7))
        room = random_room(rng, Appearance(), self._view, layout, glass)
        reflecting = self._view.around(outline(glass), 2)

        def radiance(view: View, water: Water) -> NDArray[np.float32]:
            scene = GlassScene(surfaces(glass, water, rng), layout)
            return room.paint(scene.trace(view, reflecting, self._seed % (1 << 31)))

        backdrop = radiance(self._view, Water(0))
        exposure = np.float32(_MEAN_RADIANCE / backdrop.mean())
        windows = np.empty((len(_LEVELS), _LOOKS, *self._inside.shape, 3), np.uint8)
        for level, look in tqdm(list(np.ndindex(windows.shape[:2])), "rendering the glass", leave=False, disable=None):
            fill = float(_LEVELS[level])
            water = Water(fill, ripple=0.0005, stream_radius=0.0022, bubbles=40, froth=8) if look else Water(fill)
            windows[level, look] = to_bytes(np.sqrt(exposure * radiance(self._window, water)))
        pictures = to_bytes(np.sqrt(exposure * backdrop)), windows
        with atomic_path(path) as draft:
            np.savez_compressed(draft, *pictures)
        return pictures


def _load(path: Path) -> tuple[NDArray[np.uint8], NDArray[np.uint8]] | None:
    try:
        with path.open("rb") as file, np.load(file) as stored:
            return stored["arr_0"], stored["arr_1"]
    except (OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile):
        return None
