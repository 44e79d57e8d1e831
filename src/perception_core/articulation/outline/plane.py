"""The plane of a face, and the frame as seen square-on to it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

from perception_core.camera.rgbd import RgbdFrame
from perception_core.errors import FrameError
from perception_core.geometry import Floats, inverse, moved, transform, unit

Image = NDArray[np.float32]
_FEWEST_DEPTHS = 20
_STEEPEST_VIEW = np.radians(75)


@dataclass(frozen=True, eq=False)
class Patch:
    """A grid on the plane z = 0 of some frame, in metres. Columns run along x and rows along y."""

    camera_T_plane: Floats
    xs: Floats
    ys: Floats

    @classmethod
    def spanning(cls, camera_T_plane: Floats, low: ArrayLike, high: ArrayLike, pitch: ArrayLike) -> "Patch":
        spans = np.broadcast_arrays(low, high, pitch, (0, 0))[:3]
        xs, ys = (np.arange(start, end + 1.5 * step, step) for start, end, step in zip(*spans, strict=True))
        return cls(camera_T_plane, xs, ys)

    @property
    def pitch(self) -> Floats:
        return np.array([self.xs[1] - self.xs[0], self.ys[1] - self.ys[0]])

    def binned(self, cells: int) -> "Patch":
        """With one cell in the middle of each whole square of so many."""
        xs, ys = (each[: len(each) // cells * cells].reshape(-1, cells).mean(axis=1) for each in (self.xs, self.ys))
        return Patch(self.camera_T_plane, xs, ys)

    def colours(self, frame: RgbdFrame) -> NDArray[np.uint8]:
        """The picture's border is repeated, so that it makes no edge."""
        found = cv2.remap(frame.rgb, *self._pixels(frame), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(found, np.uint8)

    def in_picture(self, frame: RgbdFrame) -> NDArray[np.bool_]:
        (xs, ys), (height, width) = self._pixels(frame), frame.depth.shape
        return np.asarray((xs >= 0) & (ys >= 0) & (xs <= width - 1) & (ys <= height - 1))

    def heights(self, frame: RgbdFrame) -> Image:
        """Of what the ray through each cell meets, towards the camera; NaN where unknown.

        It is a difference of inverse depths, so that any other plane is exactly linear in x and y.
        """
        depth = cv2.remap(frame.depth, *self._pixels(frame), cv2.INTER_NEAREST, borderValue=(np.nan,) * 4)
        along_x, along_y, _, origin = self.camera_T_plane[2]
        expected = (along_x * self.xs + origin).astype(np.float32) + (along_y * self.ys).astype(np.float32)[:, None]
        depth[~((depth > 0) & (expected > 0))] = np.nan
        return np.asarray(float(viewpoint(self.camera_T_plane)[2]) * (expected / depth - 1), np.float32)

    def refitted(self, heights: Image, where: NDArray[np.bool_]) -> Floats:
        """The frame, moved onto the plane that most of the chosen cells lie in."""
        rows, columns = np.nonzero(where & np.isfinite(heights))
        require_depth(len(rows))
        thin = slice(None, None, 1 + len(rows) // 4000)
        rows, columns = rows[thin], columns[thin]
        terms, values = np.column_stack([self.xs[columns], self.ys[rows], np.ones(len(rows))]), heights[rows, columns]
        fit = np.array([0, 0, np.median(values)])
        for _ in range(4):
            misses = np.abs(values - terms @ fit)
            near = misses <= 4 * np.median(misses) + 5e-4
            fit = np.linalg.lstsq(terms[near], values[near], rcond=None)[0]
        return tilted(self.camera_T_plane, fit)

    def _pixels(self, frame: RgbdFrame) -> tuple[Image, Image]:
        cell_to_plane = np.array([[self.pitch[0], 0, self.xs[0]], [0, self.pitch[1], self.ys[0]], [0, 0, 1]])
        ray_to_cell = np.linalg.inv(self.camera_T_plane[:3, [0, 1, 3]] @ cell_to_plane)
        xs, ys = frame.lens.plane_maps(ray_to_cell, (len(self.xs), len(self.ys)))
        return xs, ys


def viewpoint(camera_T_plane: Floats) -> Floats:
    """The camera's position in the plane's frame."""
    return inverse(camera_T_plane)[:3, 3]


def turned(camera_T_plane: Floats, angle: float, about: ArrayLike = (0, 0)) -> Floats:
    """The frame, moved to `about` and turned within its plane."""
    return camera_T_plane @ transform(np.append(about, 0), Rotation.from_rotvec((0, 0, angle)))


def tilted(camera_T_plane: Floats, fit: ArrayLike) -> Floats:
    """The frame on the plane whose heights are `fit` @ (x, y, 1). Its origin and x axis keep their pixels."""
    cells = np.array([(0, 0, 1), (0.01, 0, 1), (0, 0.01, 1)])
    shrink = 1 + cells @ np.asarray(fit) / viewpoint(camera_T_plane)[2]
    origin, on_x, on_y = moved(camera_T_plane, cells * (1, 1, 0)) / shrink[:, None]
    return _frame(origin, np.cross(on_x - origin, on_y - origin), on_x - origin)


def plane_at(frame: RgbdFrame, points: Floats, normal: ArrayLike | None) -> Floats:
    """A first camera_T_plane, at the middle of `points`, with z towards the camera."""
    origin = points.mean(axis=0)
    normal = -origin if normal is None else np.asarray(normal, float)
    plane = _frame(origin, normal * (-1 if normal @ origin > 0 else 1), np.eye(3)[np.abs(normal).argmin()])
    # Slopes, unlike heights, are alike on a cover and on the table beneath it.
    for reach, depth, tolerance in ((0.04, 0.06, 0.2), (0.07, 0.03, 0.15), (0.16, 0.06, 0.1)):
        if viewpoint(plane)[2] < np.cos(_STEEPEST_VIEW) * np.linalg.norm(origin):
            raise FrameError("the face is seen nearly edge-on; put the camera in front of it")
        patch = Patch.spanning(plane, -reach, reach, reach / 24)
        heights, apart = patch.heights(frame), 5
        heights[np.abs(heights) > depth] = np.nan
        rises = heights[:, apart:] - heights[:, :-apart], heights[apart:] - heights[:-apart]
        slopes = [_commonest(rise / (apart * patch.pitch[0]), tolerance) for rise in rises]
        plane = tilted(plane, (*slopes, 0))
    return plane


def require_depth(count: int) -> None:
    if count < _FEWEST_DEPTHS:
        raise FrameError("the camera sees no surface at the points on the part; check its range and uncover the face")


def _commonest(values: Image, tolerance: float) -> float:
    values = values[np.isfinite(values)]
    require_depth(len(values))
    centre = float(np.sort(values)[len(values) // 2])
    for _ in range(4):
        centre = float(values[np.abs(values - centre) <= tolerance].mean())
    return centre


def _frame(origin: Floats, normal: Floats, roughly_x: Floats) -> Floats:
    z = unit(normal)
    y = unit(np.cross(z, roughly_x))
    camera_T_plane = transform(origin)
    camera_T_plane[:3, :3] = np.column_stack([np.cross(y, z), y, z])
    return camera_T_plane
