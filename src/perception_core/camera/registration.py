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

# A neighbour that is further by more than this factor is on another surface.
_SAME_SURFACE = 1.05
_TABLE_CELLS = 256
_NEAREST = 1e-3


def register(
    depth: Singles, depth_lens: Lens, color_T_depth: Floats, color_lens: Lens, shape: tuple[int, ...]
) -> Singles:
    """Metres along the colour camera's axis for each pixel of an image of `shape`; NaN where no depth lands."""
    registered = np.full(shape[:2], np.inf, np.float32)
    rays, (table, reach) = _corner_rays(depth_lens, *depth.shape), _pixel_table(color_lens, *shape[:2])
    pose = np.ascontiguousarray(color_T_depth, np.float32)
    _draw(np.require(depth, np.float32, "CW"), rays, pose, table, np.float32(reach), registered)
    return registered


@lru_cache(maxsize=4)
def _corner_rays(lens: Lens, rows: int, columns: int) -> Singles:
    """(rows + 1, 2, columns + 1): x and y at a depth of 1."""
    ys, xs = np.mgrid[: rows + 1, : columns + 1]
    rays = lens.rays(np.stack([xs, ys], axis=-1))[:, :2].reshape(*xs.shape, 2)
    return np.ascontiguousarray(rays.transpose(0, 2, 1), np.float32)


@lru_cache(maxsize=4)
def _pixel_table(lens: Lens, rows: int, columns: int) -> tuple[Singles, float]:
    """Pixels, with centres at whole numbers, for a square of rays from -reach to reach; and that reach."""
    reach = lens.reach((rows, columns))
    xs, ys = np.meshgrid(*[np.linspace(-reach, reach, _TABLE_CELLS + 1)] * 2)
    pixels = lens.project(np.stack([xs, ys, np.ones_like(xs)], axis=-1)).reshape(*xs.shape, 2) - 0.5
    pixels[np.hypot(xs, ys) > reach] = np.nan
    return pixels.astype(np.float32), reach


@helper
def _cell(x: np.float32, y: np.float32, z: np.float32, pose: Singles, reach: np.float32) -> tuple[np.float32, ...]:
    """Where in the table the point at depth z on the ray (x, y, 1) falls; negative if it is behind the camera."""
    ahead = z * (pose[2, 0] * x + pose[2, 1] * y + pose[2, 2]) + pose[2, 3]
    middle = np.float32(_TABLE_CELLS / 2)
    scale = middle / (reach * ahead)
    across = (z * (pose[0, 0] * x + pose[0, 1] * y + pose[0, 2]) + pose[0, 3]) * scale + middle
    down = (z * (pose[1, 0] * x + pose[1, 1] * y + pose[1, 2]) + pose[1, 3]) * scale + middle
    return across if ahead > np.float32(_NEAREST) else np.float32(-1), down


@helper
def _pixel(across: np.float32, down: np.float32, table: Singles) -> tuple[np.float32, ...]:
    if not (0 <= across < _TABLE_CELLS and 0 <= down < _TABLE_CELLS):
        return np.float32(np.nan), np.float32(np.nan)
    # Unsigned, so that Numba emits no test for an index from the end.
    i, j, one = np.uint32(down), np.uint32(across), np.uint32(1)
    right, low = across - np.float32(j), down - np.float32(i)
    both = right * low
    a, b, c = np.float32(1) - right - low + both, right - both, low - both
    u = a * table[i, j, 0] + b * table[i, j + one, 0] + c * table[i + one, j, 0] + both * table[i + one, j + one, 0]
    v = a * table[i, j, 1] + b * table[i, j + one, 1] + c * table[i + one, j, 1] + both * table[i + one, j + one, 1]
    return u, v


@helper
def _corner_row(
    depth: Singles, row: int, rays: Singles, pose: Singles, table: Singles, reach: np.float32, corners: Singles
) -> None:
    """Fill `corners` with u, v and depth along the top of a row. Each lies on the nearest surface that touches it."""
    above, below, us, vs, zs = (
        depth[max(row - 1, 0)],
        depth[min(row, len(depth) - 1)],
        corners[0],
        corners[1],
        corners[2],
    )
    xs, ys, last = rays[row, 0], rays[row, 1], np.float32(np.nan)
    for j in range(len(above)):
        near = np.fmin(above[j], below[j])
        zs[j], last = np.fmin(near, last), near
    zs[len(above)] = last
    for j in range(len(zs)):
        us[j], vs[j] = _cell(xs[j], ys[j], zs[j], pose, reach)
    for j in range(len(zs)):
        us[j], vs[j] = _pixel(us[j], vs[j], table)


@kernel
def _draw(depth: Singles, rays: Singles, pose: Singles, table: Singles, reach: np.float32, out: Singles) -> None:
    rows, columns = depth.shape
    corners = np.empty((2, 3, columns + 1), np.float32)
    last_row, last_column = np.float32(out.shape[0] - 1), np.float32(out.shape[1] - 1)
    _corner_row(depth, 0, rays, pose, table, reach, corners[0])
    for i in range(rows):
        _corner_row(depth, i + 1, rays, pose, table, reach, corners[(i + 1) % 2])
        for j in range(columns):
            z = depth[i, j]
            if not z > 0:
                continue
            left = top = np.float32(np.inf)
            right = bottom = np.float32(-np.inf)
            total = x = y = np.float32(0)
            for di in range(2):
                side = (i + di) & 1
                for dj in range(2):
                    u, v = corners[side, 0, j + dj], corners[side, 1, j + dj]
                    ray_x, ray_y = rays[i + di, 0, j + dj], rays[i + di, 1, j + dj]
                    if z > np.float32(_SAME_SURFACE) * corners[side, 2, j + dj]:
                        across, down = _cell(ray_x, ray_y, z, pose, reach)
                        u, v = _pixel(across, down, table)
                    left, right, top, bottom = min(left, u), max(right, u), min(top, v), max(bottom, v)
                    total, x, y = total + u, x + ray_x, y + ray_y
            if math.isnan(total):
                continue
            ahead = z * (np.float32(0.25) * (pose[2, 0] * x + pose[2, 1] * y) + pose[2, 2]) + pose[2, 3]
            first, end = math.ceil(max(left, np.float32(0))), math.floor(min(right, last_column)) + 1
            for row in range(math.ceil(max(top, np.float32(0))), math.floor(min(bottom, last_row)) + 1):
                column = first
                while column < end:
                    at = np.uint64(row), np.uint64(column)
                    out[at] = min(out[at], ahead)
                    column += 1
    flat = out.reshape(-1)
    for index in range(len(flat)):
        flat[index] = flat[index] if flat[index] < np.inf else np.float32(np.nan)
