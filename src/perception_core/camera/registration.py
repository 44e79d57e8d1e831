"""Depth as the colour camera would have measured it.

Each depth pixel is a small patch of surface, drawn into the colour picture with the nearest winning. Neighbours on one
surface share their corners, so no gap opens between them for the background to show through. No depth is interpolated,
so none floats between an object and what is behind it.

The kernels share this file, and see the lenses only as tables, so that Numba's cache cannot go stale.
"""

import math
from functools import lru_cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy.typing import NDArray

from perception_core.arm.compiled import helper, kernel
from perception_core.camera.lens import Lens
from perception_core.geometry import Floats

Singles = NDArray[np.float32]
Integers = NDArray[np.int32]
# Rows as tuples, which the compiler keeps in registers.
Pose = tuple[tuple[np.float32, ...], ...]

# A neighbour that is further by more than this factor is on another surface.
_SAME_SURFACE = 1.05
_TABLE_CELLS = 256
_NEAREST = 1e-3
# Pixels that one instruction draws.
_LANES = 4
# Patches are drawn this far apart, since reading pixels that overlap a recent write stalls the processor.
_STRIDE = 4


def register(
    depth: Singles, depth_lens: Lens, color_T_depth: Floats, color_lens: Lens, shape: tuple[int, ...]
) -> Singles:
    """Metres along the colour camera's axis for each pixel of an image of `shape`; NaN where no depth lands."""
    height, width = shape[:2]
    # With room for a stamp on the last pixel.
    pixels = np.full(height * width + _LANES, np.nan, np.float32)
    rays, (table, reach) = _corner_rays(depth_lens, *depth.shape), _pixel_table(color_lens, height, width)
    pose = tuple(map(tuple, color_T_depth[:3].astype(np.float32)))
    _draw(np.require(depth, np.float32, ("C", "W")), rays, pose, table, np.float32(reach), pixels, height, width)
    return pixels[:-_LANES].reshape(height, width)


@lru_cache(maxsize=4)
def _corner_rays(lens: Lens, rows: int, columns: int) -> Singles:
    """(rows + 1, 2, columns + 1): x and y at a depth of 1."""
    ys, xs = np.mgrid[: rows + 1, : columns + 1]
    rays = lens.rays(np.stack([xs, ys], axis=-1))[:, :2].reshape(*xs.shape, 2)
    return np.ascontiguousarray(rays.transpose(0, 2, 1), np.float32)


@lru_cache(maxsize=4)
def _pixel_table(lens: Lens, rows: int, columns: int) -> tuple[Singles, float]:
    """A square of rays from -reach to reach, flattened, and that reach.

    Each cell holds the four terms that interpolate u and v across it, with pixels' centres at whole numbers.
    """
    reach = lens.reach((rows, columns))
    xs, ys = np.meshgrid(*[np.linspace(-reach, reach, _TABLE_CELLS + 1)] * 2)
    pixels = lens.project(np.stack([xs, ys, np.ones_like(xs)], axis=-1)).reshape(*xs.shape, 2) - 0.5
    pixels[np.hypot(xs, ys) > reach] = np.nan
    across, down = np.diff(pixels, axis=1), np.diff(pixels, axis=0)
    terms = pixels[:-1, :-1], across[:-1], down[:, :-1], np.diff(across, axis=0)
    return np.concatenate(terms, axis=-1, dtype=np.float32).ravel(), reach


def _vector_at(context: Any, builder: Any, kind: Any, array: Any, index: Any, lanes: int) -> Any:
    """A pointer to several numbers in a flat array."""
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), ir.VectorType(ir.FloatType(), lanes).as_pointer())


def _repeated(builder: Any, value: Any, lanes: int) -> Any:
    vector = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), lanes)(None))


def _emit_interpolate(typing_context: Any, table: Any, cell: Any, right: Any, low: Any) -> Any:
    """u and v at a place in a cell, both at once. Numba makes vector instructions only of long loops."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        terms = builder.load(_vector_at(context, builder, table, values[0], values[1], 8), align=4)
        for share, half in (values[3], 4), (values[2], 2):
            lanes = ir.VectorType(ir.IntType(32), half)
            base, slope = (builder.shuffle_vector(terms, terms, lanes([*range(at, at + half)])) for at in (0, half))
            terms = builder.fadd(base, builder.fmul(slope, _repeated(builder, share, half)))
        pair = [builder.extract_element(terms, ir.IntType(32)(lane)) for lane in range(2)]
        return context.make_tuple(builder, signature.return_type, pair)

    return numba.types.UniTuple(numba.float32, 2)(table, numba.int64, numba.float32, numba.float32), generate


def _emit_stamp(typing_context: Any, out: Any, at: Any, count: Any, depth: Any) -> Any:
    """Draw up to `_LANES` pixels where they are not yet nearer, without a branch."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _vector_at(context, builder, out, values[0], values[1], _LANES)
        old, new = builder.load(pointer, align=4), _repeated(builder, values[3], _LANES)
        lanes = ir.VectorType(ir.IntType(32), _LANES)([*range(_LANES)])
        covered = builder.icmp_signed("<", lanes, _repeated(builder, values[2], _LANES))
        wins = builder.and_(covered, builder.fcmp_unordered("<", new, old))
        builder.store(builder.select(wins, new, old), pointer, align=4)
        return context.get_dummy_value()

    return numba.void(out, numba.int64, numba.int32, numba.float32), generate


_interpolate: Any = intrinsic(_emit_interpolate)
_stamp: Any = intrinsic(_emit_stamp)


@helper
def _along(axis: tuple[np.float32, ...], x: np.float32, y: np.float32, z: np.float32) -> np.float32:
    """One coordinate, in the colour camera, of the point at depth z on the ray (x, y, 1)."""
    return z * (axis[0] * x + axis[1] * y + axis[2]) + axis[3]


@helper
def _cell(
    x: np.float32, y: np.float32, z: np.float32, pose: Pose, reach: np.float32
) -> tuple[np.int32, np.float32, np.float32]:
    """Where that point's cell starts in the table, and the point's place across and down the cell."""
    ahead, middle = _along(pose[2], x, y, z), np.float32(_TABLE_CELLS / 2)
    scale = middle / (reach * ahead)
    across, down = _along(pose[0], x, y, z) * scale + middle, _along(pose[1], x, y, z) * scale + middle
    column, row = np.floor(across), np.floor(down)
    zero, side = np.float32(0), np.float32(_TABLE_CELLS)
    inside = (ahead > np.float32(_NEAREST)) & (column >= zero) & (column < side) & (row >= zero) & (row < side)
    # The first cell is in a corner, beyond the reach, so it gives NaN.
    cell = np.float32(8) * (row * side + column) if inside else zero
    return np.int32(cell), across - column, down - row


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
def _fill(out: Singles, width: int, starts: Integers, sizes: Integers, depths: Singles, queue: Integers) -> None:
    """Draw a row of patches, given where they start in `out` and their widths and heights.

    It draws the top line of each, then the second of those that have one, and so on. A loop over each patch's own lines
    would be mispredicted all the time.
    """
    first, last, widest = np.int32(len(depths)), np.int32(0), np.int32(0)
    for j in range(len(depths)):
        first = min(first, np.int32(j if sizes[0, j] else len(depths)))
        last, widest = max(last, np.int32(j if sizes[0, j] else 0)), max(widest, sizes[0, j])
    for skip in range(0, widest, _LANES):
        # Indices are unsigned, so that Numba emits no test for one from the end.
        waiting, line = np.uint64(0), 1
        for phase in range(_STRIDE):
            at = first + phase
            while at <= last:
                patch, at = np.uint32(at), at + _STRIDE
                if sizes[0, patch] > skip:
                    _stamp(out, starts[patch] + skip, sizes[0, patch] - skip, depths[patch])
                    queue[waiting] = patch
                    waiting += np.uint64(sizes[1, patch] > 1)
        while waiting:
            queued, waiting = waiting, np.uint64(0)
            for place in range(queued):
                patch = np.uint32(queue[place])
                _stamp(out, starts[patch] + line * width + skip, sizes[0, patch] - skip, depths[patch])
                queue[waiting] = patch
                waiting += np.uint64(sizes[1, patch] > line + 1)
            line += 1


@kernel
def _draw(
    depth: Singles, rays: Singles, pose: Pose, table: Singles, reach: np.float32, out: Singles, height: int, width: int
) -> None:
    """A row at a time, in short loops that the compiler turns into vector instructions."""
    rows, columns = depth.shape
    us, vs, ahead = np.empty(columns + 1, np.float32), np.empty(columns + 1, np.float32), np.empty(columns, np.float32)
    cells = np.empty(columns + 1, np.int32)
    # The corners above and below the row of pixels that is being drawn.
    zs, edges = np.empty((2, columns + 1), np.float32), np.empty((2, 2, columns + 1), np.int32)
    starts, sizes = np.empty((2, columns), np.int32), np.empty((2, columns), np.int32)
    # Few pixels are behind a neighbour, so they are looked for eight at a time.
    behind = np.zeros(-(-columns // 8) * 8, np.bool_)
    for i in range(rows + 1):
        side, row = i & 1, depth[max(i - 1, 0)]
        _corner_depths(row, depth[min(i, rows - 1)], zs[side])
        for j in range(columns + 1):
            cells[j], us[j], vs[j] = _cell(rays[i, 0, j], rays[i, 1, j], zs[side, j], pose, reach)
        for j in range(columns + 1):
            us[j], vs[j] = _interpolate(table, cells[j], us[j], vs[j])
        for j in range(columns + 1):
            edges[side, 0, j], edges[side, 1, j] = _edge(us[j], width), _edge(vs[j], height)
        if i == 0:
            continue
        for axis in range(2):
            for j in range(columns):
                four = edges[0, axis, j], edges[0, axis, j + 1], edges[1, axis, j], edges[1, axis, j + 1]
                starts[axis, j], sizes[axis, j] = min(four), max(four) - min(four)
        for j in range(columns):
            nearest = min(zs[0, j], zs[0, j + 1], zs[1, j], zs[1, j + 1])
            behind[j] = row[j] > np.float32(_SAME_SURFACE) * nearest
        for j in range(columns):
            x, y = rays[i - 1, 0, j] + rays[i, 0, j + 1], rays[i - 1, 1, j] + rays[i, 1, j + 1]
            ahead[j] = _along(pose[2], np.float32(0.5) * x, np.float32(0.5) * y, row[j])
        for group, any_behind in enumerate(behind.view(np.uint64)):
            if not any_behind:
                continue
            for j in range(8 * group, 8 * group + 8):
                if not behind[j]:
                    continue
                # Beside a nearer surface, so the corners that it shares with that one are not its own.
                left, right, top, bottom = np.int32(width), np.int32(0), np.int32(height), np.int32(0)
                for corner_i in range(i - 1, i + 1):
                    for corner_j in range(j, j + 2):
                        z = zs[corner_i & 1, corner_j]
                        z = row[j] if row[j] > np.float32(_SAME_SURFACE) * z else z
                        cell, u, v = _cell(rays[corner_i, 0, corner_j], rays[corner_i, 1, corner_j], z, pose, reach)
                        u, v = _interpolate(table, cell, u, v)
                        left, right = min(left, _edge(u, width)), max(right, _edge(u, width))
                        top, bottom = min(top, _edge(v, height)), max(bottom, _edge(v, height))
                starts[0, j], starts[1, j], sizes[0, j], sizes[1, j] = left, top, right - left, bottom - top
        for j in range(columns):
            shows = (min(starts[0, j], starts[1, j]) >= 0) & (sizes[1, j] > 0) & (ahead[j] > np.float32(0))
            sizes[0, j] = sizes[0, j] if shows else np.int32(0)
        for j in range(columns):
            starts[0, j] += starts[1, j] * width
        _fill(out, width, starts[0], sizes, ahead, cells)
