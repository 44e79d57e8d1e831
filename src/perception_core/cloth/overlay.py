"""A reading drawn onto its frame."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from perception_core.camera.region import Box
from perception_core.cloth.classifier import ClothReading
from perception_core.cloth.states import DESCRIPTIONS, STATES, UNKNOWN

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_TEXT, _CHOSEN, _OTHER = (255, 255, 255), (80, 220, 120), (170, 170, 170)
_SMALLEST_SCALE = 0.35  # smaller letters cannot be read
_HEAT_ZOOM, _MOST_OPACITY = 24, 0.55


def _width(text: str, scale: float) -> int:
    return int(cv2.getTextSize(text, _FONT, scale, _stroke(scale))[0][0])


def _stroke(scale: float) -> int:
    return max(1, round(1.6 * scale))


def _draw_activation(image: NDArray[np.uint8], evidence: NDArray[np.float32], window: Box) -> None:
    """Tint `image` from yellow to red where `evidence`, a map over `window`, is above zero."""
    left, top = max(0, round(window.x0)), max(0, round(window.y0))
    covered = image[top : max(0, round(window.y1)), left : max(0, round(window.x1))]
    if not covered.size or evidence.max() <= 0:
        return
    smooth = cv2.resize(evidence / evidence.max(), None, fx=_HEAT_ZOOM, fy=_HEAT_ZOOM, interpolation=cv2.INTER_CUBIC)
    heat = smooth.clip(0, 1)[..., None]
    # Blended at low resolution, as a factor and a colour, since a close look can cover most of a large frame.
    opacity = _MOST_OPACITY * heat**2
    layers = np.dstack([(1 - opacity).repeat(3, axis=2), opacity * ([1, 1, 0] - heat * [0, 1, 0])])
    scale = len(heat) / window.height
    seen = Box(*(np.array([left, top, left + covered.shape[1], top + len(covered)]) - np.tile(window[:2], 2)) * scale)
    part = (255 * layers).astype(np.uint8)[
        int(max(0, seen.y0)) : math.ceil(seen.y1), int(max(0, seen.x0)) : math.ceil(seen.x1)
    ]
    factor, colour = (cv2.resize(np.ascontiguousarray(each), covered.shape[1::-1]) for each in np.dsplit(part, 2))
    covered[:] = cv2.add(cv2.multiply(covered, factor, scale=1 / 255), colour)


def draw_overlay(rgb: NDArray[np.uint8], reading: ClothReading, roi: Box | None = None) -> NDArray[np.uint8]:
    """A copy of `rgb` with the state, its class activation map, a bar for each state's probability, and `roi`."""
    image = np.array(rgb, order="C")
    if reading.activations and reading.state != UNKNOWN:
        maps, window = reading.activations
        # What raises every class alike speaks for none.
        _draw_activation(image, maps[STATES.index(reading.state)] - maps.mean(axis=0), window)
    height, width = image.shape[:2]
    scale = max(_SMALLEST_SCALE, min(width / 1000, height / 600))
    line, margin = round(40 * scale), round(10 * scale)
    if roi:
        cv2.rectangle(image, (int(roi.x0), int(roi.y0)), (int(roi.x1) - 1, int(roi.y1) - 1), _CHOSEN, _stroke(scale))
    title = f"{reading.state} {reading.confidence:.0%}"
    if _width(described := f"{title}  {DESCRIPTIONS[reading.state]}", scale) <= width - 2 * margin:
        title = described
    image[:line] //= 3
    cv2.putText(image, title, (margin, line - margin), _FONT, scale, _TEXT, _stroke(scale), cv2.LINE_AA)
    small = max(_SMALLEST_SCALE, 0.6 * scale)
    pitch = _width("S10", small) + margin
    if reading.state == UNKNOWN or pitch * len(STATES) > width or height < 8 * line:
        return image
    image[-2 * line :, : pitch * len(STATES) + margin] //= 3
    floor = height - round(32 * small)
    for index, (state, probability) in enumerate(zip(STATES, reading.probabilities, strict=True)):
        left, colour = margin + index * pitch, _CHOSEN if state == reading.state else _OTHER
        top = floor - round(float(probability) * (floor - height + 2 * line - margin / 2))
        cv2.rectangle(image, (left, top), (left + pitch - margin, floor), colour, cv2.FILLED)
        cv2.putText(image, state, (left, height - margin // 2), _FONT, small, colour, _stroke(small), cv2.LINE_AA)
    return image
