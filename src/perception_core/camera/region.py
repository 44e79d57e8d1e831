"""Rectangles in an image."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perception_core.errors import InputError


class Box(NamedTuple):
    """Pixels, with x to the right and y down. The box holds x0 <= x < x1 and y0 <= y < y1."""

    x0: float
    y0: float
    x1: float
    y1: float

    @classmethod
    def parse(cls, text: str) -> "Box":
        """Read `x0,y0,x1,y1`; spaces may stand for the commas."""
        try:
            box = cls(*map(float, text.replace(",", " ").split()))
        except (TypeError, ValueError):
            raise InputError(f"{text!r} is not a box; give four numbers, x0,y0,x1,y1 in pixels") from None
        if not all(map(math.isfinite, box)) or min(box) < 0 or box.width < 1 or box.height < 1:
            raise InputError(f"the box {text!r} is empty or negative; it needs 0 <= x0 < x1 and 0 <= y0 < y1")
        return box

    @property
    def width(self) -> float:
        return self.x1 - self.x0

    @property
    def height(self) -> float:
        return self.y1 - self.y0

    def require_inside(self, image: NDArray[np.uint8]) -> None:
        """Refuse a box that overhangs: it was probably drawn at another resolution, so it shows the wrong place."""
        height, width = image.shape[:2]
        if self.x0 < 0 or self.y0 < 0 or self.x1 > width or self.y1 > height:
            corners = ",".join(f"{value:g}" for value in self)
            raise InputError(f"the box {corners} reaches outside the {width}x{height} image; give it in these pixels")

    def crop(self, image: NDArray[np.uint8]) -> NDArray[np.uint8]:
        self.require_inside(image)
        return image[int(self.y0) : math.ceil(self.y1), int(self.x0) : math.ceil(self.x1)]
