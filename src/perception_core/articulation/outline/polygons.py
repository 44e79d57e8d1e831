"""Areas of convex outlines, (n, 2)."""

import cv2
import numpy as np

from perception_core.geometry import Floats


def area(outline: Floats) -> float:
    return float(cv2.contourArea(outline.astype(np.float32)))


def shared_area(first: Floats, second: Floats) -> float:
    """Of two convex outlines."""
    # OpenCV's own intersection fails on outlines that share a side, as these often do.
    kept = first @ (1, 1j)
    corners = (second if cv2.contourArea(second.astype(np.float32), True) > 0 else second[::-1]) @ (1, 1j)
    for start, end in zip(corners, np.roll(corners, -1), strict=True):
        inward, cut = ((kept - start) / (end - start)).imag, []
        for index in range(len(kept)):
            if inward[index - 1] * inward[index] < 0:
                cut.append(
                    kept[index] + (kept[index - 1] - kept[index]) * inward[index] / (inward[index] - inward[index - 1])
                )
            if inward[index] >= 0:
                cut.append(kept[index])
        if len(kept := np.array(cut)) < 3:
            return 0.0
    return area(np.column_stack([kept.real, kept.imag]))


def overlap(first: Floats, second: Floats) -> float:
    """Intersection over union."""
    shared = shared_area(first, second)
    return shared / (area(first) + area(second) - shared)
