"""Photos, textures and light for randomised scenes: from a folder for training, or procedural with none."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from perception_core.errors import InputError

Image = NDArray[np.float32]
Size = tuple[int, int]
"""Width and height in pixels."""


class Appearance:
    """Draws float RGB images. `folder` holds photos/*.jpg, textures/MATERIAL_*.jpg and hdri/*.hdr."""

    def __init__(self, folder: Path | None = None) -> None:
        self._photos = _listed(folder, "photos/*.jpg")
        self._textures = _listed(folder, "textures/*.jpg")
        self._environments = _listed(folder, "hdri/*.hdr")

    def photo(self, rng: np.random.Generator, size: Size) -> Image:
        """Part of an indoor scene, sRGB in 0..1."""
        if not self._photos:
            return random_clutter(rng, size)
        photo = _decoded(self._photos[rng.integers(len(self._photos))])
        scale = min(photo.shape[1] / size[0], photo.shape[0] / size[1]) * rng.uniform(0.4, 1.0)
        width, height = (max(1, int(side * scale)) for side in size)
        x, y = rng.integers(photo.shape[1] - width + 1), rng.integers(photo.shape[0] - height + 1)
        part = _shrunk(photo[y : y + height, x : x + width], size)
        return np.ascontiguousarray(part[:, :: rng.choice([-1, 1])])

    def texture(self, rng: np.random.Generator, size: Size, materials: Sequence[str] = ()) -> Image:
        """A surface, sRGB in 0..1; of one of `materials` (such as wood or fabric) if any are named."""
        files = [file for file in self._textures if not materials or file.name.split("_")[0] in materials]
        if not files:
            grain = smooth_noise(rng, size, (int(rng.integers(2, 40)), int(rng.integers(2, 40))))
            return np.clip(random_colour(rng) * (1 + rng.uniform(0.02, 0.15) * grain[..., None]), 0, 1)
        tile, turns, repeats = _decoded(files[rng.integers(len(files))]), int(rng.integers(4)), int(rng.integers(1, 4))
        side = -(-max(size) // repeats)
        tile = np.rot90(_shrunk(tile, (side, side)), turns)
        # The tiles are not seamless, so they repeat mirrored.
        margins = ((0, (repeats - 1) * side), (0, (repeats - 1) * side), (0, 0))
        return _resized(np.pad(tile, margins, mode="symmetric"), size)

    def environment(self, rng: np.random.Generator) -> Image:
        """An equirectangular map of linear radiance with mean 1, turned at random about the vertical."""
        if self._environments:
            radiance = np.asarray(_decoded(self._environments[rng.integers(len(self._environments))]), np.float32)
        else:
            radiance = random_clutter(rng, (512, 256)) ** 2.2
            for x, y in rng.integers((0, 10), (480, 100), (4, 2)):
                radiance[y : y + 16, x : x + 32] = rng.uniform(3, 15)
        return np.roll(radiance / radiance.mean(), rng.integers(radiance.shape[1]), axis=1)


def random_colour(rng: np.random.Generator) -> Image:
    """Mostly muted, as things indoors are."""
    hsv = np.array([[[rng.uniform(0, 360), rng.uniform() ** 2, rng.uniform(0.15, 1)]]], np.float32)
    return np.asarray(cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)[0, 0], np.float32)


def smooth_noise(rng: np.random.Generator, size: Size, cells: Size) -> Image:
    """One channel of about unit spread, with `cells` bumps across and down."""
    return _resized(rng.standard_normal(cells[::-1], np.float32), size, cv2.INTER_CUBIC)


def random_clutter(rng: np.random.Generator, size: Size) -> Image:
    """A shaded wall with boxes and discs on it."""
    canvas = np.full((size[1], size[0], 3), random_colour(rng), np.float32)
    for _ in range(rng.integers(6, 30)):
        x, y = (int(rng.integers(side)) for side in size)
        width, height = (int(side * rng.uniform(0.02, 0.25)) for side in size)
        if rng.random() < 0.75:
            cv2.rectangle(canvas, (x - width, y - height), (x + width, y + height), random_colour(rng).tolist(), -1)
        else:
            cv2.circle(canvas, (x, y), height // 2, random_colour(rng).tolist(), -1)
    shade = 1 + 0.1 * smooth_noise(rng, size, (4, 4)) + 0.02 * smooth_noise(rng, size, (60, 60))
    return np.clip(cv2.GaussianBlur(canvas, (0, 0), 1.0) * shade[..., None], 0, 1).astype(np.float32)


def _listed(folder: Path | None, pattern: str) -> list[Path]:
    if folder is None:
        return []
    if not (files := sorted(folder.glob(pattern))):
        raise InputError(f"{folder} has no {pattern}; an appearance folder holds photos/, textures/ and hdri/")
    return files


@lru_cache(maxsize=1024)
def _decoded(path: Path) -> NDArray[np.generic]:
    bgr = cv2.imread(str(path), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if bgr is None:
        raise InputError(f"{path} is not a readable image; replace or remove it")
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def _shrunk(pixels: NDArray[np.generic], size: Size) -> Image:
    """An 8-bit picture as a float one of `size`. Converting last spares most of the work."""
    return _resized(pixels, size) / np.float32(255)


def _resized(image: NDArray[np.generic], size: Size, interpolation: int | None = None) -> Image:
    if interpolation is None:
        interpolation = cv2.INTER_AREA if image.shape[1] > size[0] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(np.ascontiguousarray(image), size, interpolation=interpolation), np.float32)
