"""An arm, its tool and what it holds, among a cell's obstacles and a point cloud."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from perception_core.arm.cell import Cell
from perception_core.arm.collision import kernels
from perception_core.arm.collision.shapes import Shape
from perception_core.arm.profile import Arm, Body
from perception_core.errors import InputError
from perception_core.geometry import Floats, inverse, transform

# Links nearer along the chain than this are kept apart by the joints' ranges, and their spheres overlap.
_LEAST_JOINTS_APART = 3
_CELL_SIZE = 0.1
_FAR = 0.5
_HELD = "the held object"
_TOUCHING = 0.0002
_DEEPEST_REST = 0.03


class Clearance(NamedTuple):
    distance: float
    """Metres; negative for an overlap."""
    part: str
    other: str


class CollisionModel:
    def __init__(self, arm: Arm, cell: Cell, held: Sequence[Shape] = (), cloud: ArrayLike = ()) -> None:
        """`held` is in the flange's frame. `cloud` (m, 3) is in the base frame, without the arm: see `is_on_arm`."""
        self.arm, self.cell, self.held = arm, cell, tuple(held)
        joints = len(arm.chain.names)
        # The tool and what it holds ride on the flange's frame, which follows the last joint's.
        bodies = list(arm.bodies)
        for name, shapes in (("the tool", cell.tool.shapes), (_HELD, held)):
            if shapes:
                bodies.append(Body(name, joints, np.vstack([shape.enclosing_spheres() for shape in shapes])))
        # A sphere can reach out of what it encloses by nearly its radius.
        self._deepest_rest = max(_DEEPEST_REST, bodies[-1].spheres[:, 3].max() if held else 0)
        self._parts = [name for name, _, _ in bodies]
        ends = np.cumsum([0, *(len(spheres) for _, _, spheres in bodies)])
        rows = [(frame, *ends[index : index + 2], *_bound(spheres)) for index, (_, frame, spheres) in enumerate(bodies)]
        pairs = [(a, b) for a, b in combinations(range(len(rows)), 2) if rows[b][0] - rows[a][0] >= _LEAST_JOINTS_APART]
        self.counts = (len(rows), len(pairs))
        shape_rows = _shape_rows(cell)
        self._others = list(shape_rows)
        cells, self._cloud = _cloud_cells(cloud)
        tables = (np.vstack([spheres for _, _, spheres in bodies]), rows, pairs, list(shape_rows.values()), cells)
        self.scene = np.concatenate([[len(table) for table in tables], *tables, self._cloud], axis=None, dtype=float)
        self._levers = np.array([self._lever_arms(frame, spheres) for _, frame, spheres in bodies])

    def tool_pose(self, positions: ArrayLike) -> Floats:
        """base_T_tool, for positions (..., n)."""
        return self.arm.chain.tip(positions) @ self.cell.tool.matrix()

    def clearance(self, positions: ArrayLike, within: float = _FAR) -> Clearance:
        """The closest approach over positions (..., n). Distances beyond `within` are not measured."""
        frames = self.arm.chain.frames(positions)
        if not np.isfinite(frames).all():
            raise InputError("joint positions must be finite")
        distance, body, other, is_body = kernels.least_clearance(
            self.scene, frames.reshape(-1, *frames.shape[-3:]), within
        )
        if distance >= within:
            return Clearance(within, "the arm", "anything")
        name = self._parts[other] if is_body else "the point cloud" if other == kernels.CLOUD else self._others[other]
        return Clearance(distance, self._parts[body], name)

    def overlap(self, path: Floats) -> str:
        """What would collide along a path (m, n), in words; empty if nothing would.

        The spheres of an object just picked up reach into what it rests on. It may leave, but never go deeper.
        """
        first = self.clearance(path[0], _TOUCHING)
        if first.part == _HELD and first.other not in self._parts and -self._deepest_rest < first.distance < 0:
            distances = np.array([self.clearance(positions, _TOUCHING).distance for positions in path])
            if (distances > np.minimum(np.maximum.accumulate(distances), 0) - _TOUCHING).all():
                return CollisionModel(self.arm, self.cell, cloud=self._cloud).overlap(path)
        distance, part, other = self.clearance(path, _TOUCHING)
        return f"{part} would overlap {other} by {-1000 * distance:.1f} mm" if distance < 0 else ""

    def segment_is_clear(self, start: ArrayLike, end: ArrayLike, margin: float) -> bool:
        """Whether every pose on a straight line in joint space keeps `margin`, which must be positive."""
        chain = self.arm.chain
        ends = chain.checked(start), chain.checked(end)
        return kernels.segment_is_clear(
            self.scene, chain.offsets, chain.sliding, self._levers, *ends, max(margin, 1e-6)
        )

    def is_on_arm(self, points: ArrayLike, positions: ArrayLike, padding: float = 0.02) -> NDArray[np.bool_]:
        """Which points (m, 3) lie on the arm, its tool or what it holds. `padding` allows for a camera's error."""
        frames = self.arm.chain.frames(np.ravel(positions))
        return kernels.points_on_arm(self.scene, frames, _points(points), padding)

    def _lever_arms(self, frame: int, spheres: Floats) -> Floats:
        chain = self.arm.chain
        slides = np.where(chain.sliding, np.maximum(np.abs(chain.lower), np.abs(chain.upper)), 0)
        lengths = np.linalg.norm(chain.offsets[:, :3, 3], axis=1) + np.append(slides, 0)
        levers = np.zeros(len(chain.names))
        for joint in range(min(frame + 1, len(levers))):
            reach = lengths[joint + 1 : frame + 1].sum() + np.linalg.norm(spheres[:, :3], axis=1).max()
            levers[joint] = 1 if chain.sliding[joint] else reach
        return levers


def _bound(spheres: Floats) -> tuple[float, ...]:
    centre = ((spheres[:, :3] - spheres[:, 3:]).min(axis=0) + (spheres[:, :3] + spheres[:, 3:]).max(axis=0)) / 2
    return (*centre, (np.linalg.norm(spheres[:, :3] - centre, axis=1) + spheres[:, 3]).max())


def _shape_rows(cell: Cell) -> dict[str, Floats]:
    def row(kind: int, base_T_shape: Floats, half_size: ArrayLike, rounding: float = 0.0) -> Floats:
        return np.concatenate([[kind], inverse(base_T_shape)[:3], half_size, [rounding]], axis=None)

    low, high = np.array([cell.workspace.min, cell.workspace.max])
    rows = {
        "the table": row(kernels.BOX, transform((0, 0, cell.table_height - 50)), (50, 50, 50)),
        "the workspace's edge": row(kernels.ROOM, transform((low + high) / 2), (high - low) / 2),
    }
    for label, shapes in (("obstacle", cell.obstacles), ("keep-out zone", cell.keep_out)):
        for name, shape in shapes.items():
            kind = kernels.CYLINDER if shape.cylinder else kernels.BOX
            rows[f"{label} {name!r}"] = row(kind, shape.matrix(), shape.half_size, shape.sphere or 0.0)
    return rows


def _points(points: ArrayLike) -> Floats:
    points = np.ascontiguousarray(points, float)
    if points.size and points.shape[-1] != 3:
        raise InputError(f"a point cloud has the shape (m, 3), not {points.shape}")
    return points.reshape(-1, 3)


def _cloud_cells(cloud: ArrayLike) -> tuple[Floats, Floats]:
    """Group the points into small boxes, so that a query skips most of them."""
    points = _points(cloud)
    points = points[np.isfinite(points).all(axis=1)]
    if not len(points):
        return np.empty((0, 8)), points
    keys = np.floor(points / _CELL_SIZE)
    order = np.lexsort(keys.T)
    points, firsts = points[order], np.flatnonzero(np.diff(keys[order], axis=0, prepend=np.nan).any(axis=1))
    ends = np.append(firsts[1:], len(points))
    return np.column_stack(
        [firsts, ends, np.minimum.reduceat(points, firsts), np.maximum.reduceat(points, firsts)]
    ), points
