"""Training batches: samples, framed and degraded afresh each time. Needs the `train` extra."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from perception_core.camera.effects import camera_effects
from perception_core.camera.region import Box
from perception_core.cloth.framing import Size, close_window, wide_window
from perception_core.cloth.parts import PARTS_STRIDE, Part
from perception_core.cloth.samples import Sample
from perception_core.training.loop import training_device

Pixels = NDArray[np.uint8]
Augmentation = Callable[[Pixels, Pixels, Size, np.random.Generator], tuple[Pixels, NDArray[np.float64]]]
"""From an image, its parts and the input's size to a changed image, and the 2x3 map from the input's pixels to its."""

_WIDE_SHARE = 0.33
_PARTS_STEP = 2  # input pixels between the points at which a cell's parts are counted


class Batch(NamedTuple):
    frames: Tensor  # (N, H, W, 3) uint8
    parts: Tensor  # (N, parts, H / 8, W / 8): each part's share of a cell
    labels: Tensor


def two_looks(rgb: Pixels, parts: Pixels, size: Size, rng: np.random.Generator) -> tuple[Pixels, NDArray[np.float64]]:
    """A wide look, or a close one at a box that is only nearly right, through a camera of random quality."""
    window, error = wide_window(rgb, size), 0.04 * (rng.random() < 0.75)
    if rng.random() > _WIDE_SHARE:
        x, y, width, height = cv2.boundingRect((parts >= Part.CLOTH_LYING).view(np.uint8))
        corners = np.array([x, y, x + width, y + height]) / np.tile(parts.shape[::-1], 2)
        if not width:  # the wide look may take anything for a cloth
            corners = np.tile(rng.uniform(0.3, 0.75, 2), 2) + np.outer([-1, 1], rng.uniform(0.05, 0.3, 2)).ravel()
        window = close_window(Box(*corners * np.tile(rgb.shape[1::-1], 2)), window, size)
        error = 0.05 if rng.random() < 0.85 else 0.12
    zoom, stretch, x, y, angle = rng.normal(0, error, 5).clip(-2.2 * error, 2.2 * error) * [2, 0.3, 1, 1, 1]
    steps = window.width / size[0] * np.exp(zoom + np.array([stretch, -stretch]))
    centre = np.array([window.x0 + (0.5 + x) * window.width, window.y0 + (0.5 + y) * window.height])
    if rng.random() < 0.25:  # a faint second picture dirties surfaces that render too clean
        ghost = rng.uniform(0, 0.15)
        rgb = np.asarray(cv2.addWeighted(rgb, 1 - ghost, cv2.flip(rgb, -1), ghost, 0), np.uint8)
    if rng.random() < 0.15:  # other hues
        rgb = np.asarray(cv2.transform(rgb, np.eye(3)[rng.permutation(3)]), np.uint8)
    return camera_effects(rgb, rng, max_blur=1.2), _placement(centre, steps, angle, size, rng)


def paper_crop(rgb: Pixels, parts: Pixels, size: Size, rng: np.random.Generator) -> tuple[Pixels, NDArray[np.float64]]:
    """The paper's: a crop of 8 to 100% of the area with an aspect of 3:4 to 4:3, a flip, and a turn of up to 15°."""
    frame = np.array(rgb.shape[1::-1])
    aspect = (4 / 3) ** rng.uniform(-0.5, 0.5)
    crop = np.minimum((frame.prod() * rng.uniform(0.08, 1)) ** 0.5 * np.array([aspect, 1 / aspect]), frame)
    centre = crop / 2 + rng.random(2) * (frame - crop)
    return rgb, _placement(centre, crop / size, np.radians(rng.uniform(-15, 15)), size, rng)


def _placement(
    centre: NDArray[np.float64], steps: NDArray[np.float64], angle: float, size: Size, rng: np.random.Generator
) -> NDArray[np.float64]:
    """Mirrored half of the time. Pixels are squares here, with a corner at the origin."""
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn * steps * [1 if rng.random() < 0.5 else -1, 1]
    return np.column_stack([linear, centre - linear @ size / 2])


def _warped(image: Pixels, placement: NDArray[np.float64], size: Size, interpolation: int) -> Pixels:
    # OpenCV has a pixel's centre at the origin.
    centred = np.column_stack([placement[:, :2], placement @ [0.5, 0.5, 1] - 0.5])
    return np.asarray(cv2.warpAffine(image, centred, size, flags=interpolation | cv2.WARP_INVERSE_MAP), np.uint8)


@cache
def _cell_numbers(size: Size) -> NDArray[np.intp]:
    rows, columns = np.indices((size[1] // _PARTS_STEP, size[0] // _PARTS_STEP)) * _PARTS_STEP // PARTS_STRIDE
    cells = np.array(size) // PARTS_STRIDE
    return np.asarray(np.minimum(rows, cells[1] - 1) * cells[0] + np.minimum(columns, cells[0] - 1))


def draw(sample: Sample, size: Size, augmentation: Augmentation, seed: int) -> tuple[Pixels, NDArray[np.float32]]:
    """One frame of a batch, and its parts."""
    rgb, parts = sample.image(), sample.parts()
    rgb, placement = augmentation(rgb, parts, size, np.random.default_rng(seed))
    frame = np.array(rgb.shape[1::-1])[:, None]
    on_parts = placement * np.array(parts.shape[::-1])[:, None] / frame * [_PARTS_STEP, _PARTS_STEP, 1]
    if np.linalg.norm(placement[:, 0]) > 2:  # averaged first, as in `look`
        rgb = np.asarray(cv2.blur(rgb, (3, 3)), np.uint8)
    cells = _cell_numbers(size)
    count = cells[-1, -1] + 1
    codes = _warped(parts, on_parts, (cells.shape[1], cells.shape[0]), cv2.INTER_NEAREST).astype(np.intp)
    shares = np.bincount((codes * count + cells).ravel(), minlength=len(Part) * count).astype(np.float32)
    shares = shares.reshape(len(Part), size[1] // PARTS_STRIDE, -1) * (_PARTS_STEP / PARTS_STRIDE) ** 2
    return _warped(rgb, placement, size, cv2.INTER_LINEAR), shares


class Batches:
    def __init__(self, samples: Sequence[Sample], size: Size, augmentation: Augmentation) -> None:
        self._samples, self._size, self._augmentation = samples, size, augmentation
        self._pool = ThreadPoolExecutor(torch.get_num_threads())

    def random(self, count: int) -> Batch:
        """Drawn with torch's global generator."""
        chosen = [self._samples[index] for index in torch.randint(len(self._samples), (count,)).tolist()]
        seeds = torch.randint(1 << 62, (count,)).tolist()
        drawn = self._pool.map(draw, chosen, [self._size] * count, [self._augmentation] * count, seeds)
        columns = (*map(np.stack, zip(*drawn, strict=True)), np.array([sample.label for sample in chosen]))
        return Batch(*(torch.from_numpy(column).to(training_device()) for column in columns))
