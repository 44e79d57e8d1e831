"""Where in a picture a cup may be."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from perception_core.camera.region import Box
from perception_core.inference import Model
from perception_core.liquid.geometry import FINDER_STRIDE, FINDER_UNIT

_LEAST_SCORE = 0.2
_CANDIDATES = 3
_BLOCK = 32


def cut_out(image: NDArray[np.uint8], window: Box, size: tuple[int, int]) -> NDArray[np.uint8]:
    """The whole-pixel `window` of `image`, stretched to `size`. What lies outside the picture is black."""
    x0, y0, x1, y1 = map(int, window)
    cut = np.zeros((y1 - y0, x1 - x0, *image.shape[2:]), np.uint8)
    seen = image[max(y0, 0) : max(y1, 0), max(x0, 0) : max(x1, 0)]
    cut[max(-y0, 0) :, max(-x0, 0) :][: seen.shape[0], : seen.shape[1]] = seen
    shrinks = window.width >= size[0] and window.height >= size[1]
    return np.asarray(cv2.resize(cut, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR), np.uint8)


def network_input(rgb: NDArray[np.uint8], window: Box, size: tuple[int, int]) -> NDArray[np.float32]:
    return np.ascontiguousarray(cut_out(rgb, window, size).transpose(2, 0, 1), np.float32)[None] / np.float32(255)


def candidates(model: Model, rgb: NDArray[np.uint8], region: Box, long_side: int) -> list[Box]:
    """The likeliest cups, best first, when `region` is scaled to `long_side` pixels."""
    scale = long_side / max(region.width, region.height)
    width, height = (_BLOCK * max(2, math.ceil(side * scale / _BLOCK)) for side in (region.width, region.height))
    x, y = (region.x0 + region.x1 - width / scale) // 2, (region.y0 + region.y1 - height / scale) // 2
    window = Box(x, y, x + math.ceil(width / scale), y + math.ceil(height / scale))
    finder = model(network_input(rgb, window, (width, height)))["finder"][0]
    heat = finder[0]
    peaks = np.argwhere((heat == cv2.dilate(heat, np.ones((5, 5), np.uint8))) & (sigmoid(heat) > _LEAST_SCORE))
    strongest = sorted(peaks.tolist(), key=lambda cell: -heat[cell[0], cell[1]])[:_CANDIDATES]
    return [box_at(finder, row, column, window) for row, column in strongest]


def box_at(finder: NDArray[np.float32], row: int, column: int, window: Box) -> Box:
    """The box, in the picture, that the cells around this one agree on."""
    rows, columns = np.ogrid[
        max(row - 1, 0) : min(row + 2, finder.shape[1]), max(column - 1, 0) : min(column + 2, finder.shape[2])
    ]
    heat, right, down, log_width, log_height = finder[:, rows, columns].astype(float)
    weights = sigmoid(heat) / sigmoid(heat).sum()
    unit = FINDER_UNIT / FINDER_STRIDE
    centre = np.array([(weights * (cells + 0.5 + unit * way)).sum() for cells, way in ((columns, right), (rows, down))])
    half = unit / 2 * np.exp(np.clip([(weights * log_width).sum(), (weights * log_height).sum()], -3, 2))
    cell = np.array([window.width, window.height]) / finder.shape[:0:-1]
    return Box(*(window[:2] + cell * (centre - half)).tolist(), *(window[:2] + cell * (centre + half)).tolist())


def sigmoid(logits: NDArray[np.floating]) -> NDArray[np.float64]:
    return np.asarray(1 / (1 + np.exp(-np.clip(logits, -30, 30).astype(float))))
