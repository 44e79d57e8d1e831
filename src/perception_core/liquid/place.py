"""Where a cup stands.

A depth camera sees through glass or not at all, so no depth inside the cup's outline is read. Depth gives only the
surface beside and before the cup's foot; the colour picture's rays to the foot and the rim give the rest.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perception_core.camera.lens import Lens
from perception_core.camera.region import Box
from perception_core.errors import FrameError
from perception_core.liquid.reading import Floats, LevelReading

_GRID = (28, 14)
_FEWEST_POINTS = 40
_FLATNESS = 0.005
_LEAST_FLAT_SHARE = 0.6
_STEEPEST_VIEW = np.radians(60)
_FLATTEST_VIEW = np.radians(8)
_RADII, _HEIGHTS = (0.01, 0.1), (0.03, 0.4)


class Support(NamedTuple):
    """The plane that the cup stands on, in the camera's frame."""

    up: Floats
    camera_height: float


class CupPlace(NamedTuple):
    """Metres."""

    rim_centre: Floats
    rim_radius: float
    """On the outside."""
    height: float


def find_support(depth: NDArray[np.float32], lens: Lens, cup: Box) -> Support:
    """`depth` is aligned with the colour picture. Raises FrameError."""
    middle, reach = (cup.x0 + cup.x1) / 2, cup.width
    across = np.linspace(middle - 1.2 * reach, middle + 1.2 * reach, _GRID[0])
    down = np.linspace(cup.y1 - 0.15 * reach, cup.y1 + 0.4 * reach, _GRID[1])
    xs, ys = (grid.ravel().astype(int) for grid in np.meshgrid(across, down))
    clear = (np.abs(xs - middle) > 0.6 * reach) | (ys > cup.y1 + 0.08 * reach)
    clear &= (xs >= 0) & (xs < depth.shape[1]) & (ys >= 0) & (ys < depth.shape[0])
    xs, ys = xs[clear], ys[clear]
    known = depth[ys, xs] > 0
    if known.sum() < _FEWEST_POINTS:
        raise FrameError("there is too little depth on the table around the cup's foot")
    xs, ys = xs[known], ys[known]
    support = _plane(lens.rays(np.column_stack([xs, ys]) + 0.5), depth[ys, xs].astype(float))
    if -support.up[1] < np.cos(_STEEPEST_VIEW):
        raise FrameError("what lies around the cup's foot is no table")
    return support


def _plane(rays: Floats, depths: Floats) -> Support:
    """By RANSAC. The fit is of inverse depth, because a sensor errs along its rays."""
    points = rays * depths[:, None]
    corners = points[np.random.default_rng(0).integers(len(points), size=(3, 40))]
    normals = np.cross(corners[1] - corners[0], corners[2] - corners[0])
    misses = np.abs(points @ normals.T - (corners[0] * normals).sum(1))
    near = misses < _FLATNESS * np.linalg.norm(normals, axis=1)
    flat = near[:, near.sum(0).argmax()]
    for _ in range(2):
        if flat.mean() < _LEAST_FLAT_SHARE:
            raise FrameError("the surface around the cup's foot is not flat; clear it")
        down = np.linalg.lstsq(rays[flat], 1 / depths[flat], rcond=None)[0]
        height = float(1 / np.linalg.norm(down))
        flat = np.abs(points @ down - 1) * height < _FLATNESS
    return Support(-down * height, height)


def locate_cup(reading: LevelReading, lens: Lens, support: Support) -> CupPlace:
    """A round, upright cup, in the camera's frame. Raises FrameError."""
    box, rim_row, up = reading.cup_box, reading.rim_row, support.up
    if box is None or rim_row is None:
        raise FrameError("no cup with a clear rim is in sight")
    towards_foot = lens.rays([(box.x0 + box.x1) / 2, box.y1])[0]
    descent = np.arcsin(-towards_foot @ up / np.linalg.norm(towards_foot))
    if descent < _FLATTEST_VIEW:
        raise FrameError("the camera is too low over the table to tell how far the cup is; raise it")
    # The foot is an ellipse, and as wide as the cup ever gets over that ellipse's nearer half.
    rows = box.y1 - np.linspace(0.5, 1, 4) * (box.width / 2 * np.sin(descent) + 0.03 * box.height)
    middles, widths = reading.silhouette(np.append(rows, rim_row + 0.02 * box.height))
    widest = int(widths[:-1].argmax())

    def level(x: float, y: float) -> tuple[Floats, float]:
        """The level unit vector under a pixel's ray, and the ray's climb for each metre of it."""
        ray = lens.rays([x, y])[0]
        flat = ray - (ray @ up) * up
        return flat / np.linalg.norm(flat), float(ray @ up / np.linalg.norm(flat))

    def half_angle(x: float, y: float, width: float) -> float:
        """The radius over the level distance to the axis."""
        return float(np.linalg.norm(level(x - width / 2, y)[0] - level(x + width / 2, y)[0]) / 2)

    away, climb = level(middles[widest], box.y1)
    distance = -support.camera_height / climb / (1 - half_angle(middles[widest], rows[widest], widths[widest]))
    radius = distance * half_angle(middles[-1], rim_row, widths[-1])
    rim = (distance - radius) * level(middles[-1], rim_row)[1]
    height = rim + support.camera_height
    if not (_RADII[0] < radius < _RADII[1] and _HEIGHTS[0] < height < _HEIGHTS[1]):
        raise FrameError(f"the cup would be {200 * radius:.0f} cm wide and {100 * height:.0f} cm tall; check the depth")
    return CupPlace(distance * away + rim * up, radius, height)
