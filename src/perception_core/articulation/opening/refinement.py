"""Correct an axis by where the hand really went. An arm gives a little, so a mechanism pulls it onto the true path."""

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import least_squares

from perception_core.articulation.motion import Hinge, Motion, Slide
from perception_core.geometry import Floats, unit

_SHIFT_SD, _TILT_SD = 0.01, np.radians(2)
"""How wrong the camera may be."""
_PATH_SD, _PATH_SAMPLES = 0.001, 12
"""Errors along a path are alike, so it counts as only so many samples."""


def refined(seen: Motion, path: Floats) -> Motion:
    """`path` (m, 3) is that of a point on the part, from closed. A replayed motion has no axis, and stays as it is."""
    if not isinstance(seen, Hinge | Slide):
        return seen
    across, weight = null_space(seen.direction[None]), np.sqrt(_PATH_SAMPLES / len(path)) / _PATH_SD

    def changed(change: Floats) -> Hinge | Slide:
        direction = unit(seen.direction + across @ change[:2] * _TILT_SD)
        return (
            Hinge(seen.point + across @ change[2:] * _SHIFT_SD, direction)
            if isinstance(seen, Hinge)
            else Slide(direction)
        )

    def errors(change: Floats) -> Floats:
        motion, travel = changed(change), path - path[0]
        if isinstance(motion, Slide):
            return np.append(weight * np.cross(travel, motion.direction), change)
        radii = np.linalg.norm(motion.spoke(path), axis=1)
        return np.append(weight * np.array([radii - radii[0], travel @ motion.direction]), change)

    return changed(least_squares(errors, np.zeros(4), method="lm").x)
