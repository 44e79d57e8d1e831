"""Outlines drawn on their picture."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from perception_core.articulation.outline.detection import Detection
from perception_core.files import write_bytes

_BEST, _OTHER = (0, 255, 0), (255, 200, 0)


def draw_outlines(rgb: NDArray[np.uint8], found: Sequence[Detection]) -> NDArray[np.uint8]:
    """A copy, with the first in green."""
    picture, scale = rgb.copy(), max(1, round(max(rgb.shape) / 900))
    for rank, each in reversed(list(enumerate(found))):
        corners, label = np.rint(each.outline - 0.5).astype(np.int32), f"{each.name} {each.score:.2f}"
        at = round(each.box.x0), max(round(each.box.y0) - 4, 14 * scale)
        cv2.polylines(picture, [corners], True, _OTHER if rank else _BEST, scale, cv2.LINE_AA)
        cv2.putText(picture, label, at, cv2.FONT_HERSHEY_SIMPLEX, 0.5 * scale, _OTHER if rank else _BEST, scale)
    return picture


def write_png(path: Path, rgb: NDArray[np.uint8]) -> None:
    write_bytes(path, cv2.imencode(".png", rgb[..., ::-1])[1].tobytes())
