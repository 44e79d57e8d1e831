"""A reading, drawn on its picture."""

import cv2
import numpy as np
from numpy.typing import NDArray

from perception_core.liquid.confidence import TRUSTED
from perception_core.liquid.level import LevelReading

_LIQUID = (0, 130, 255)
_TRUSTED, _DOUBTFUL = (60, 230, 90), (255, 170, 0)
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw_overlay(rgb: NDArray[np.uint8], reading: LevelReading) -> NDArray[np.uint8]:
    """A new picture with the liquid tinted, and the cup's box and surface in green, or in amber when in doubt."""
    image = rgb.copy()
    height, width = image.shape[:2]
    colour = _TRUSTED if reading.confidence >= TRUSTED else _DOUBTFUL
    stroke = max(1, round(max(height, width) / 450))
    if reading.cup_box is not None:
        x0, y0, x1, y1 = map(round, reading.cup_box)
        cup, liquid = image[y0:y1, x0:x1], reading.full_mask(height, width)[y0:y1, x0:x1] > 0
        tinted = cv2.transform(cup, np.column_stack([0.65 * np.eye(3), 0.35 * np.array(_LIQUID)]))
        np.copyto(cup, tinted, where=liquid[..., None])
        cv2.rectangle(image, (x0, y0), (x1 - 1, y1 - 1), colour, stroke)
        if reading.surface_row is not None:
            cv2.line(image, (x0, int(reading.surface_row)), (x1 - 1, int(reading.surface_row)), colour, stroke)

    text = "no cup" if reading.cup_box is None else "level hidden"
    if reading.fill is not None:
        text = f"{reading.fill:.1%} (p {reading.confidence:.2f})"
    scale = min(max(0.45, height / 650), 0.9 * width / cv2.getTextSize(text, _FONT, 1, stroke)[0][0])
    (text_width, text_height), descent = cv2.getTextSize(text, _FONT, scale, stroke)
    pad = 2 * stroke
    image[: text_height + descent + 2 * pad, : text_width + 2 * pad] //= 4
    cv2.putText(image, text, (pad, pad + text_height), _FONT, scale, colour, stroke, cv2.LINE_AA)
    return image
