"""What real cameras do to a picture."""

from functools import cache

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

_LEVELS = np.arange(256) / 255
_GREY = np.full((3, 3), 1 / 3)
_GRAIN_SIDE = 1024


def camera_effects(rgb: NDArray[np.uint8], rng: np.random.Generator, max_blur: float = 1.6) -> NDArray[np.uint8]:
    """Vary the colour, light, focus and noise of an image of up to 1024 pixels a side. Nothing moves."""
    image = _recoloured(rgb, rng)
    if (sigma := max_blur * rng.random() ** 2) > 0.35:
        image = cv2.GaussianBlur(image, (0, 0), sigma)
    if rng.random() < 0.12:
        image = cv2.filter2D(image, -1, _streak(rng, 2 * round(rng.uniform(0.4, 1.5) * max_blur) + 1))
    if rng.random() < 0.3:
        sharpening = rng.uniform(0, 1.5)
        soft = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.7, 2.0))
        image = cv2.addWeighted(image, 1 + sharpening, soft, -sharpening, 0)
    if (noise := 0.3 * rng.random() ** 2) > 0.03:
        height, width = image.shape[:2]
        top, left = rng.integers(_GRAIN_SIDE - height + 1), rng.integers(_GRAIN_SIDE - width + 1)
        image = cv2.addWeighted(image, 1, _grain()[top : top + height, left : left + width], noise, -128 * noise)
    return np.asarray(image, np.uint8)


def _recoloured(rgb: MatLike, rng: np.random.Generator) -> MatLike:
    saturation = rng.uniform(0.4, 1.5) * (rng.random() > 0.05)
    gains = np.exp(rng.uniform(-0.4, 0.3) + rng.uniform(-0.1, 0.1, (3, 1)))
    mixing, contrast = gains * (_GREY + saturation * (np.eye(3) - _GREY)), rng.uniform(0.65, 1.3)
    lift = (1 - contrast) * gains.mean() * rgb[::8, ::8].mean()
    image = cv2.transform(rgb, np.hstack([contrast * mixing, np.full((3, 1), lift)]))
    if rng.random() < 0.5:  # uneven light
        shade = np.clip(128 * np.exp(rng.normal(0, rng.uniform(0.05, 0.22), (3, 3, 1))), 0, 255).astype(np.uint8)
        image = cv2.multiply(image, cv2.resize(shade.repeat(3, axis=2), image.shape[1::-1]), scale=1 / 128)
    return cv2.LUT(image, np.round(255 * _LEVELS ** np.exp(rng.uniform(-0.35, 0.35))).astype(np.uint8))


def _streak(rng: np.random.Generator, length: int) -> NDArray[np.float32]:
    """The blur of a straight motion."""
    angle, (down, across) = rng.uniform(0, np.pi), np.indices((length, length)) - length // 2
    kernel = np.maximum(1 - np.abs(across * np.sin(angle) + down * np.cos(angle)), 0)
    return np.asarray(kernel / kernel.sum(), np.float32)


@cache
def _grain() -> NDArray[np.uint8]:
    """Noise about 128 with a spread of 30. Cutting from it is far quicker than drawing new numbers."""
    draws = np.random.default_rng(0).standard_normal((_GRAIN_SIDE, _GRAIN_SIDE, 4), np.float32)
    return np.asarray(np.clip(128 + 26 * draws[..., :1] + 15 * draws[..., 1:], 0, 255), np.uint8)
