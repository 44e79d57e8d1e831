"""The two looks that the network takes at a frame: all of it, then the cloth from close by."""

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from perception_core.camera.region import Box
from perception_core.cloth.parts import Part

Size = tuple[int, int]
"""Width and height in pixels."""

_CLOTH_SHARE = 0.68  # of a close look's width or height; the rest shows the hands and the table
_MOST_ZOOM = 6.0
_LEAST_CLOTH = 0.12  # probability in the likeliest cell of the parts map
_MAP_ZOOM = 4


def around(box: Box, size: Size, share: float = 1.0) -> Box:
    """The window with the aspect of `size` in which `box`, centred, spans `share` of the width or the height."""
    scale = max(box.width / size[0], box.height / size[1]) / share / 2
    x, y = (box.x0 + box.x1) / 2, (box.y0 + box.y1) / 2
    return Box(x - scale * size[0], y - scale * size[1], x + scale * size[0], y + scale * size[1])


def wide_window(image: NDArray[np.uint8], size: Size) -> Box:
    """All of `image`, unstretched: stretching would make a flat cloth look like a folded one."""
    return around(Box(0, 0, image.shape[1], image.shape[0]), size)


def centre_window(image: NDArray[np.uint8], size: Size) -> Box:
    """The largest part of `image` that has the aspect of `size`."""
    wide = wide_window(image, size)
    return around(wide, size, max(wide.width / image.shape[1], wide.height / image.shape[0]))


def close_window(cloth: Box, wide: Box, size: Size) -> Box:
    span = max(cloth.width / wide.width, cloth.height / wide.height)
    return around(cloth, size, min(_CLOTH_SHARE, span * _MOST_ZOOM))


def look(image: NDArray[np.uint8], window: Box, size: Size) -> NDArray[np.uint8]:
    """What `window` holds, scaled to `size`, and black where it reaches past `image`."""
    scale = size[0] / window.width
    source, target = [], []
    for start, pixels, cells in ((window.y0, image.shape[0], size[1]), (window.x0, image.shape[1], size[0])):
        first = min(cells - 1, max(0, round(-start * scale)))
        last = max(first + 1, min(cells, round((pixels - start) * scale)))
        low = min(pixels - 1, max(0, round(start + first / scale)))
        source.append(slice(low, max(low + 1, round(start + last / scale))))
        target.append(slice(first, last))
    canvas = np.zeros((size[1], size[0], *image.shape[2:]), np.uint8)
    part: MatLike = image[source[0], source[1]]
    height, width = canvas[target[0], target[1]].shape[:2]
    if scale < 0.5:
        # Averaging is fast only for a factor of exactly two, so a cheaper step goes first.
        part = cv2.resize(part, (2 * width, 2 * height))
    canvas[target[0], target[1]] = cv2.resize(part, (width, height))
    return canvas


def shrunk(image: NDArray[np.uint8], side: int) -> NDArray[np.uint8]:
    """`image`, contiguous, and scaled down if it is longer than `side`."""
    if (scale := side / max(image.shape)) >= 1:
        return np.ascontiguousarray(image)
    size = max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale))
    method = cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, size, interpolation=method), np.uint8)


def find_cloth(parts: NDArray[np.float32], window: Box) -> Box | None:
    """The box of the largest patch of cloth, from the probabilities (parts, rows, columns) seen in `window`."""
    cloth = parts[Part.CLOTH_LYING :].sum(axis=0)
    if (peak := cloth.max()) < _LEAST_CLOTH:
        return None
    found = (cv2.resize(cloth, None, fx=_MAP_ZOOM, fy=_MAP_ZOOM) > 0.45 * peak).astype(np.uint8)
    # An arm that crosses the cloth must not cut it in two.
    reach = np.ones((2 * _MAP_ZOOM + 1,) * 2, np.uint8)
    patches = cv2.connectedComponents(cv2.dilate(found, reach))[1] * found
    largest = 1 + np.bincount(patches.ravel())[1:].argmax()
    x, y, width, height = cv2.boundingRect((patches == largest).astype(np.uint8))
    step = window.width / found.shape[1]
    left, top = window.x0 + x * step, window.y0 + y * step
    return Box(left, top, left + width * step, top + height * step)
