"""Depth as the colour camera would have measured it.

Each depth pixel is a small patch of surface, drawn into the colour picture with the nearest winning. Neighbours on one
surface share their corners, so no gap opens between them for the background to show through. No depth is interpolated,
so none floats between an object and what is behind it.

The kernels share this file, and see the lenses only as tables, so that Numba's cache cannot go stale.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from perception_core.arm.compiled import helper, kernel
from perception_core.camera.lens import Lens
from perception_core.geometry import Floats

Singles = NDArray[np.float32]
# Rows as tuples, which the compiler keeps in registers.
Pose = tuple[tuple[np.float32, ...], ...]

# A neighbour that is further by more than this factor is on another surface.
_SAME_SURFACE = 1.05
_TABLE_CELLS = 256
_NEAREST = 1e-3


def register(
    depth: Singles, depth_lens: Lens, color_T_depth: Floats, color_lens: Lens, shape: tuple[int, ...]
) -> Singles:
    """Metres along the colour camera's axis for each pixel of an image of `shape`; NaN where no depth lands."""
    registered = np.full(shape[:2], np.nan, np.float32)
    rays, (table, reach) = _corner_rays(depth_lens, *depth.shape), _pixel_table(color_lens, *shape[:2])
    pose = tuple(map(tuple, color_T_depth[:3].astype(np.float32)))
    _draw(np.require(depth, np.float32, ("C", "W")), rays, pose, table, np.float32(reach), registered)
    return registered


@lru_cache(maxsize=4)
def _corner_rays(lens: Lens, rows: int, columns: int) -> Singles:
    """(rows + 1, 2, columns + 1): x and y at a depth of 1."""
    ys, xs = np.mgrid[: rows + 1, : columns + 1]
    rays = lens.rays(np.stack([xs, ys], axis=-1))[:, :2].reshape(*xs.shape, 2)
    return np.ascontiguousarray(rays.transpose(0, 2, 1), np.float32)


@lru_cache(maxsize=4)
def _pixel_table(lens: Lens, rows: int, columns: int) -> tuple[Singles, float]:
    """A square of rays from -reach to reach, and that reach.

    Each cell holds the four terms that interpolate u and v across it, with pixels' centres at whole numbers.
    """
    reach = lens.reach((rows, columns))
    xs, ys = np.meshgrid(*[np.linspace(-reach, reach, _TABLE_CELLS + 1)] * 2)
    pixels = lens.project(np.stack([xs, ys, np.ones_like(xs)], axis=-1)).reshape(*xs.shape, 2) - 0.5
    pixels[np.hypot(xs, ys) > reach] = np.nan
    across, down = np.diff(pixels, axis=1), np.diff(pixels, axis=0)
    terms = pixels[:-1, :-1], across[:-1], down[:, :-1], np.diff(across, axis=0)
    return np.concatenate(terms, axis=-1, dtype=np.float32), reach


@helper
def _along(axis: tuple[np.float32, ...], x: np.float32, y: np.float32, z: np.float32) -> np.float32:
    """One coordinate, in the colour camera, of the point at depth z on the ray (x, y, 1)."""
    return z * (axis[0] * x + axis[1] * y + axis[2]) + axis[3]


@helper
def _cell(x: np.float32, y: np.float32, z: np.float32, pose: Pose, reach: np.float32) -> tuple[np.float32, ...]:
    """Where in the table that point falls; negative if it is behind the camera."""
    ahead, middle = _along(pose[2], x, y, z), np.float32(_TABLE_CELLS / 2)
    scale = middle / (reach * ahead)
    across, down = _along(pose[0], x, y, z) * scale + middle, _along(pose[1], x, y, z) * scale + middle
    return across if ahead > np.float32(_NEAREST) else np.float32(-1), down


@helper
def _pixel(across: np.float32, down: np.float32, table: Singles) -> tuple[np.float32, ...]:
    if not (0 <= across < _TABLE_CELLS and 0 <= down < _TABLE_CELLS):
        return np.float32(np.nan), np.float32(np.nan)
    # Unsigned, so that Numba emits no test for an index from the end.
    i, j = np.uint32(down), np.uint32(across)
    right, low = across - np.float32(j), down - np.float32(i)
    u = table[i, j, 0] + table[i, j, 2] * right + (table[i, j, 4] + table[i, j, 6] * right) * low
    v = table[i, j, 1] + table[i, j, 3] * right + (table[i, j, 5] + table[i, j, 7] * right) * low
    return u, v


@helper
def _edge(position: np.float32, size: int) -> np.int32:
    """The first pixel whose centre is not before `position`; -1 for NaN."""
    inside = np.ceil(min(max(position, np.float32(0)), np.float32(size)))
    return np.int32(np.float32(-1) if math.isnan(position) else inside)


@helper
def _nearer(a: np.float32, b: np.float32) -> np.float32:
    return a if (a < b) | math.isnan(b) else b


@helper
def _corner_depths(above: Singles, below: Singles, zs: Singles) -> None:
    """Each corner between two rows lies on the nearest surface that touches it."""
    zs[0], zs[len(above)] = _nearer(above[0], below[0]), _nearer(above[-1], below[-1])
    for j in range(len(above) - 1):
        zs[j + 1] = _nearer(_nearer(above[j], below[j]), _nearer(above[j + 1], below[j + 1]))


@helper
def _fill(out: Singles, left: int, right: int, top: int, bottom: int, depth: np.float32) -> None:
    row = top
    while row < bottom:
        column = left
        while column < right:
            at = np.uint32(row), np.uint32(column)
            out[at] = _nearer(depth, out[at])
            column += 1
        row += 1


@kernel
def _draw(depth: Singles, rays: Singles, pose: Pose, table: Singles, reach: np.float32, out: Singles) -> None:
    """A row at a time, in short loops that the compiler turns into vector instructions."""
    (rows, columns), (height, width) = depth.shape, out.shape
    us, vs, ahead = np.empty(columns + 1, np.float32), np.empty(columns + 1, np.float32), np.empty(columns, np.float32)
    # The corners above and below the row of pixels that is being drawn.
    zs, edges = np.empty((2, columns + 1), np.float32), np.empty((2, 2, columns + 1), np.int32)
    boxes, behind = np.empty((2, 2, columns), np.int32), np.empty(columns, np.bool_)
    for i in range(rows + 1):
        side, row = i & 1, depth[max(i - 1, 0)]
        _corner_depths(row, depth[min(i, rows - 1)], zs[side])
        for j in range(columns + 1):
            us[j], vs[j] = _cell(rays[i, 0, j], rays[i, 1, j], zs[side, j], pose, reach)
        for j in range(columns + 1):
            us[j], vs[j] = _pixel(us[j], vs[j], table)
        for j in range(columns + 1):
            edges[side, 0, j], edges[side, 1, j] = _edge(us[j], width), _edge(vs[j], height)
        if i == 0:
            continue
        for axis in range(2):
            for j in range(columns):
                four = edges[0, axis, j], edges[0, axis, j + 1], edges[1, axis, j], edges[1, axis, j + 1]
                boxes[axis, 0, j], boxes[axis, 1, j] = min(four), max(four)
        for j in range(columns):
            nearest = min(zs[0, j], zs[0, j + 1], zs[1, j], zs[1, j + 1])
            behind[j] = row[j] > np.float32(_SAME_SURFACE) * nearest
        for j in range(columns):
            x, y = rays[i - 1, 0, j] + rays[i, 0, j + 1], rays[i - 1, 1, j] + rays[i, 1, j + 1]
            ahead[j] = _along(pose[2], np.float32(0.5) * x, np.float32(0.5) * y, row[j])
        for j in range(columns):
            left, right, top, bottom = boxes[0, 0, j], boxes[0, 1, j], boxes[1, 0, j], boxes[1, 1, j]
            if behind[j]:  # Beside a nearer surface, so the corners that it shares with that one are not its own.
                left, right, top, bottom = np.int32(width), np.int32(0), np.int32(height), np.int32(0)
                for corner_i in range(i - 1, i + 1):
                    for corner_j in range(j, j + 2):
                        z = zs[corner_i & 1, corner_j]
                        z = row[j] if row[j] > np.float32(_SAME_SURFACE) * z else z
                        across, down = _cell(rays[corner_i, 0, corner_j], rays[corner_i, 1, corner_j], z, pose, reach)
                        u, v = _pixel(across, down, table)
                        left, right = min(left, _edge(u, width)), max(right, _edge(u, width))
                        top, bottom = min(top, _edge(v, height)), max(bottom, _edge(v, height))
            if left >= 0 and top >= 0 and ahead[j] > 0:
                _fill(out, left, right, top, bottom, ahead[j])
