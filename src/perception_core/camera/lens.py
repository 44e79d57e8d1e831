"""From pixels to rays, and back."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from perception_core.errors import FrameError

_COEFFICIENTS = {"plumb_bob": (4, 5), "rational_polynomial": (8,), "equidistant": (4,)}
_UNTIL_EXACT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-6)
_MAX_PIXEL_ERROR = 0.1
_WIDEST = np.radians(85)
# Points at a time, so that NumPy's temporaries stay in the processor's cache.
_BLOCK = 8192


@dataclass(frozen=True, eq=False)
class Lens:
    matrix: NDArray[np.float64]
    """As in CameraInfo, with a pixel's centre at whole numbers."""
    distortion: tuple[float, ...] = (0.0,) * 5
    fisheye: bool = False

    @classmethod
    def centred(cls, focal: float, size: tuple[int, int]) -> "Lens":
        return cls(np.array([[focal, 0, (size[0] - 1) / 2], [0, focal, (size[1] - 1) / 2], [0, 0, 1]]))

    @classmethod
    def pinhole_of_info(cls, info: Any, shape: tuple[int, ...]) -> "Lens":
        """`of_info` without the distortion, for what needs only the focal length."""
        matrix = np.reshape(info.k, (3, 3)).astype(float)
        if not (np.isfinite(matrix).all() and min(matrix[0, 0], matrix[1, 1]) > 0):
            raise FrameError("camera_info is absent, or the camera is not calibrated")
        # A resized stream may keep the full size's.
        if (info.height, info.width) != shape[:2]:
            raise FrameError(f"camera_info is for {info.width}x{info.height}, but the image is {shape[1]}x{shape[0]}")
        return cls(matrix)

    @classmethod
    def of_info(cls, info: Any, shape: tuple[int, ...]) -> "Lens":
        """From the CameraInfo of images of this `shape`. Raises FrameError if it cannot be theirs."""
        pinhole, model, distortion = cls.pinhole_of_info(info, shape), info.distortion_model, tuple(map(float, info.d))
        if not np.isfinite(distortion).all():
            raise FrameError("camera_info's distortion is not finite; calibrate the camera")
        fisheye = model == "equidistant"
        if not (any(distortion) or fisheye):
            return pinhole
        if len(distortion) not in _COEFFICIENTS.get(model, ()):
            known = ", ".join(f"{name} with {counts[-1]}" for name, counts in _COEFFICIENTS.items())
            raise FrameError(f"{model!r} with {len(distortion)} coefficients is no known distortion; use {known}")
        lens = cls(pinhole.matrix, distortion, fisheye)
        # Some calibration tools write a fisheye's four coefficients under this name.
        if (model, len(distortion)) == ("plumb_bob", 4):
            sides = [(0, shape[0] / 2), (shape[1], shape[0] / 2)]
            if np.isnan(lens.rays(sides)).any():
                raise FrameError("plumb_bob with these 4 coefficients cannot fill the image; a fisheye is equidistant")
        return lens

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Lens) and self._values() == other._values()

    def __hash__(self) -> int:
        return hash(self._values())

    @property
    def focal(self) -> float:
        """Down the picture, in pixels."""
        return float(self.matrix[1, 1])

    @property
    def model(self) -> str:
        """CameraInfo's name for the distortion."""
        return "equidistant" if self.fisheye else "rational_polynomial" if len(self.distortion) > 5 else "plumb_bob"

    def rays(self, pixels: ArrayLike) -> NDArray[np.float64]:
        """(n, 3) at a depth of 1, for (n, 2) of x and y, where pixel i covers i to i + 1.

        NaN for a pixel that no ray reaches, as in the corners of a wide lens.
        """
        pixels, distortion = np.asarray(pixels, float).reshape(-1, 2), np.array(self.distortion)
        centred, rays = pixels[:, None] - 0.5, np.ones((len(pixels), 3))
        if not (len(pixels) and (self.fisheye or distortion.any())):
            rays[:, :2] = (centred[:, 0] - self.matrix[:2, 2]) / self.matrix.diagonal()[:2]
            return rays
        if self.fisheye:
            plane = cv2.fisheye.undistortPoints(centred, self.matrix, distortion)
        else:
            plane = _undistort(centred, self.matrix, distortion, R=np.eye(3), P=np.eye(3), criteria=_UNTIL_EXACT)
        rays[:, :2] = plane[:, 0]
        # OpenCV returns its last guess where its iteration fails, and may settle beyond the fold.
        exact = np.hypot(*(self.project(rays) - pixels).T) < _MAX_PIXEL_ERROR
        rays[~(exact & (np.hypot(*plane[:, 0].T) <= _unfolded(self)[0][-1]))] = np.nan
        return rays

    def ray_grid(self, shape: tuple[int, ...], step: int = 1) -> NDArray[np.float32]:
        """`rays` through the centre of every `step`th pixel of an image, as (rows, columns, 3). Shared: read-only."""
        return _ray_grid(self, shape[0], shape[1], step)

    def plane_maps(self, ray_to_cell: NDArray[np.floating[Any]], size: tuple[int, int]) -> Any:
        """cv2.remap's two maps for a grid of `size` on a plane, given the homography from rays to its cells."""
        # OpenCV takes any homography for the rectifying rotation.
        build: Any = (cv2.fisheye if self.fisheye else cv2).initUndistortRectifyMap
        return build(self.matrix, np.array(self.distortion), ray_to_cell, np.eye(3), size, cv2.CV_32FC1)

    def project(self, points: ArrayLike) -> NDArray[np.float64]:
        """The inverse of `rays`: (n, 2) pixels for (n, 3) points in front of the camera.

        OpenCV's function gives the same, but its Python binding always computes the Jacobian too.
        """
        points = np.asarray(points).reshape(-1, 3)
        pixels = np.empty((len(points), 2))
        with np.errstate(all="ignore"):
            for start in range(0, len(points), _BLOCK):
                x, y, z = np.array(points[start : start + _BLOCK].T, float, order="C")
                for axis, bent in enumerate(self._distorted(x / z, y / z)):
                    pixels[start : start + _BLOCK, axis] = bent * self.matrix[axis, axis] + (self.matrix[axis, 2] + 0.5)
        return pixels

    def reach(self, shape: tuple[int, ...]) -> float:
        """The tangent of the widest angle from the axis that an image of this shape shows, with a margin."""
        radii, bent = _unfolded(self)
        centre = self.matrix[:2, 2] + 0.5
        corner = np.hypot(*np.maximum(centre, np.subtract(shape[1::-1], centre)) / self.matrix.diagonal()[:2])
        return float(np.interp(1.1 * corner, bent, radii))

    def _values(self) -> tuple[float, ...]:
        return (*self.matrix.ravel().tolist(), *self.distortion, self.fisheye)

    def _distorted(self, x: NDArray[np.float64], y: NDArray[np.float64]) -> tuple[NDArray[np.float64], ...]:
        if self.fisheye:
            k1, k2, k3, k4 = self.distortion
            radius = np.maximum(np.sqrt(x * x + y * y), 1e-12)
            angle = np.arctan(radius)
            a2 = angle * angle
            scale = angle * (1 + a2 * (k1 + a2 * (k2 + a2 * (k3 + a2 * k4)))) / radius
            return x * scale, y * scale
        if not any(self.distortion):
            return x, y
        k1, k2, p1, p2, k3, k4, k5, k6 = (*self.distortion, *[0.0] * (8 - len(self.distortion)))
        r2 = x * x + y * y
        radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
        scale = radial + 2 * p1 * y + 2 * p2 * x
        return x * scale + p2 * r2, y * scale + p1 * r2


@lru_cache(maxsize=8)
def _unfolded(lens: Lens) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Radii on the plane at depth 1, before and after distortion, for as long as both grow.

    Further out, a polynomial turns round and puts points from beside the camera into the picture.
    """
    radii = np.tan(np.linspace(0, _WIDEST, 2000))
    bent = lens._distorted(radii, np.zeros_like(radii))[0]
    count = 1 + int(np.argmin(np.append(np.diff(bent) > 0, False)))
    return radii[:count], bent[:count]


@lru_cache(maxsize=8)
def _ray_grid(lens: Lens, rows: int, columns: int, step: int) -> NDArray[np.float32]:
    ys, xs = np.mgrid[:rows:step, :columns:step] + 0.5
    grid = lens.rays(np.stack([xs, ys], axis=-1)).astype(np.float32).reshape(*xs.shape, 3)
    grid.flags.writeable = False
    return grid


# OpenCV 5 merged the two.
_undistort: Any = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
