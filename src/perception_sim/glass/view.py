"""A pinhole camera that looks at the vessel from the side of negative y, and the labels that it sees."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from perception_core.camera.region import Box
from perception_sim.glass.vessel import Array, Vessel

_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class View:
    """A window of whole pixels on the image plane. Pixel i covers i to i + 1."""

    position: Array
    axes: Array
    """Rows: right, down and forward, in the world."""
    focal: float
    left: int
    """The window's corner, counted from the optical axis."""
    top: int
    width: int
    height: int

    @classmethod
    def towards(
        cls, target: Array, distance: float, elevation: float, turn: ArrayLike, focal: float, size: tuple[int, int]
    ) -> "View":
        """Look down on `target` by `elevation`, then turn by a rotation vector in the camera's own axes."""
        forward = np.array([0, math.cos(elevation), -math.sin(elevation)])
        right = np.array([1.0, 0, 0])
        axes = cv2.Rodrigues(np.asarray(turn, float))[0] @ np.array([right, np.cross(forward, right), forward])
        return cls(target - distance * forward, axes, focal, -(size[0] // 2), -(size[1] // 2), *size)

    def project(self, points: Array) -> Array:
        local = (points - self.position) @ self.axes.T
        return self.focal * local[..., :2] / local[..., 2:] - (self.left, self.top)

    def zoomed(self, factor: float) -> "View":
        left, top, width, height = (round(factor * value) for value in (self.left, self.top, self.width, self.height))
        return View(self.position, self.axes, self.focal * factor, left, top, width, height)

    def window(self, x: float, y: float, width: float, height: float) -> "View":
        return replace(self, left=self.left + int(x), top=self.top + int(y), width=int(width), height=int(height))

    def slices(self, window: "View") -> tuple[slice, slice]:
        """Where one of this view's windows lies in its image."""
        x, y = window.left - self.left, window.top - self.top
        return slice(y, y + window.height), slice(x, x + window.width)

    def around(self, points: Array, margin: int) -> "View":
        """The window that holds `points`, as far as this view does."""
        pixels = self.project(points).reshape(-1, 2)
        size = np.array([self.width, self.height])
        low = np.clip(np.floor(pixels.min(0)) - margin, 0, size - 1)
        high = np.clip(np.ceil(pixels.max(0)) + margin, low + 1, size)
        return self.window(*low, *(high - low))


def outline(vessel: Vessel) -> Array:
    return vessel.rings(vessel.outer_radius(z := vessel.outer_heights()), z)


def cup_box(view: View, vessel: Vessel) -> Box:
    pixels = view.project(outline(vessel)).reshape(-1, 2)
    return Box(*pixels.min(0).tolist(), *pixels.max(0).tolist())


def front_rows(view: View, vessel: Vessel, fills: ArrayLike) -> Array:
    """The image rows of these levels, in the middle of the wall that faces the camera."""
    z = vessel.bottom + np.asarray(fills, float) * vessel.inner_height
    rings = vessel.rings(np.interp(z, vessel.heights, vessel.radii) - vessel.wall, z, inside=True)
    return view.project(rings[:, 3 * len(vessel.section) // 4])[:, 1]


def body_mask(view: View, vessel: Vessel, low: float, high: float) -> NDArray[np.uint8]:
    """The silhouette, 0 to 255, of the vessel between two heights. Refraction makes water seem to reach its edge."""
    z = np.concatenate([[low], vessel.heights[(vessel.heights > low) & (vessel.heights < high)][::2], [high]])
    rings = view.project(vessel.rings(vessel.outer_radius(z), z)) - 0.5
    points = np.round(rings * (1 << _SUBPIXEL_BITS)).astype(np.int32)
    mask = np.zeros((view.height, view.width), np.uint8)
    for lower, upper in pairwise(points):
        cv2.fillConvexPoly(mask, cv2.convexHull(np.vstack([lower, upper])), 255, cv2.LINE_8, _SUBPIXEL_BITS)
    return mask


def liquid_mask(view: View, vessel: Vessel, fill: float) -> NDArray[np.uint8]:
    mask = body_mask(view, vessel, vessel.bottom, vessel.level(fill))
    return mask if fill > 0 else np.zeros_like(mask)
