"""A reading drawn onto its frame."""

import cv2
import numpy as np
from numpy.typing import NDArray

from perception_core.camera.region import Box
from perception_core.cloth.classifier import ClothReading
from perception_core.cloth.states import DESCRIPTIONS, STATES, UNKNOWN

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_TEXT, _CHOSEN, _OTHER = (255, 255, 255), (80, 220, 120), (170, 170, 170)
_SMALLEST_SCALE = 0.35  # smaller letters cannot be read


def _width(text: str, scale: float) -> int:
    return int(cv2.getTextSize(text, _FONT, scale, _stroke(scale))[0][0])


def _stroke(scale: float) -> int:
    return max(1, round(1.6 * scale))


def draw_overlay(rgb: NDArray[np.uint8], reading: ClothReading, roi: Box | None = None) -> NDArray[np.uint8]:
    """A copy of `rgb` with the state along the top, a bar for each state's probability below it, and `roi`."""
    image = np.array(rgb, order="C")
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
