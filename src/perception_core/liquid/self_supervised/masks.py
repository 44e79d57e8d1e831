"""The mask of coloured water, by what has changed since the cup was empty."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from perception_core.camera.region import Box

Pixels = NDArray[np.uint8]

_WIDEST_STREAM = 0.25
"""As a share of the cup's width."""
_LEAST_WIDTH = 0.4


class Subtractor:
    """MOG2, taught on a few pictures of the empty cup and then left as it is, or still water would fade into it."""

    def __init__(self, empty: Sequence[Pixels], cup: Box) -> None:
        self._cup = cup
        self._mixture = cv2.createBackgroundSubtractorMOG2(varThreshold=36, detectShadows=True)
        # Any change of brightness alone is a shadow: refraction and ripples make those, and only dye changes the hue.
        self._mixture.setShadowThreshold(0.05)
        for picture in empty:
            self._mixture.apply(_smoothed(picture))

    def liquid(self, rgb: Pixels) -> Pixels:
        """255 on the body of the water, without the stream, splashes, or the colour that it casts on the table."""
        changed = np.zeros(rgb.shape[:2], np.uint8)
        self._cup.crop(changed)[:] = self._cup.crop(self._mixture.apply(_smoothed(rgb), learningRate=0) == 255)  # type: ignore[arg-type]
        across = np.ones((3, round(_WIDEST_STREAM * self._cup.width) | 1), np.uint8)
        closed = cv2.morphologyEx(changed, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
        bodies, _ = cv2.findContours(
            cv2.morphologyEx(closed, cv2.MORPH_OPEN, across), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
        )
        mask = np.zeros_like(changed)
        body = max(bodies, key=cv2.contourArea, default=None)
        if body is not None and cv2.boundingRect(body)[2] > _LEAST_WIDTH * self._cup.width:
            cv2.fillConvexPoly(mask, cv2.convexHull(body), 255)
        return mask


def _smoothed(rgb: Pixels) -> Pixels:
    return np.asarray(cv2.GaussianBlur(rgb, (3, 3), 0), np.uint8)


def front_row(liquid: Pixels) -> float:
    """Where the surface meets the front wall. From above, the mask's top is the far side of the surface's ellipse."""
    x, top, width, height = cv2.boundingRect(liquid)
    at_the_sides = liquid[:, [x + width // 10, x + width - 1 - width // 10]].argmax(0).mean()
    # A tenth of the way in, an ellipse has 0.6 of its full height.
    return float(top + min(2 * (at_the_sides - top) / 0.4, height))
