"""The interface behind which objects are found in a colour picture."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from perception_core.camera.region import Box
from perception_core.geometry import Floats

UNNAMED = "object"
"""The name of whatever is found by its shape alone."""


@dataclass(frozen=True, eq=False)
class Detection:
    name: str
    score: float
    """From 0 to 1."""
    box: Box
    outline: Floats
    """(4, 2) pixels of the cover or front, counter-clockwise as seen."""


class Detector(Protocol):
    def __call__(self, rgb: NDArray[np.uint8]) -> list[Detection]:
        """Best first."""


def box_around(pixels: Floats) -> Box:
    return Box(*pixels.min(axis=0).tolist(), *pixels.max(axis=0).tolist())


def corners_of(box: Box) -> Floats:
    return np.array([(box.x0, box.y0), (box.x0, box.y1), (box.x1, box.y1), (box.x1, box.y0)], float)
