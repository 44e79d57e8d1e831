"""From pixels to rays."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from perception_core.errors import FrameError

_COEFFICIENTS = {"plumb_bob": (4, 5), "rational_polynomial": (8,), "equidistant": (4,)}
_UNTIL_EXACT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-6)


@dataclass(frozen=True)
class Lens:
    matrix: NDArray[np.float64]
    """As in CameraInfo, with a pixel's centre at whole numbers."""
    distortion: tuple[float, ...] = (0.0,) * 5
    fisheye: bool = False

    @classmethod
    def centred(cls, focal: float, size: tuple[int, int]) -> "Lens":
        return cls(np.array([[focal, 0, (size[0] - 1) / 2], [0, focal, (size[1] - 1) / 2], [0, 0, 1]]))

    @classmethod
    def of_info(cls, info: Any, shape: tuple[int, ...]) -> "Lens":
        """From the CameraInfo of images of this `shape`. Raises FrameError if it cannot be theirs."""
        matrix, distortion = np.reshape(info.k, (3, 3)).astype(float), tuple(info.d)
        if not (np.isfinite([*matrix.ravel(), *distortion]).all() and min(matrix[0, 0], matrix[1, 1]) > 0):
            raise FrameError("camera_info is absent, or the camera is not calibrated")
        # A resized stream may keep the full size's.
        if (info.height, info.width) != shape[:2]:
            raise FrameError(f"camera_info is for {info.width}x{info.height}, but the image is {shape[1]}x{shape[0]}")
        fisheye = info.distortion_model == "equidistant"
        if not (any(distortion) or fisheye):
            return cls(matrix)
        if len(distortion) not in _COEFFICIENTS.get(info.distortion_model, ()):
            raise FrameError(f"{info.distortion_model!r} with {len(distortion)} coefficients is no known distortion")
        return cls(matrix, distortion, fisheye)

    @property
    def focal(self) -> float:
        """Down the picture, in pixels."""
        return float(self.matrix[1, 1])

    def rays(self, pixels: ArrayLike) -> NDArray[np.float64]:
        """(n, 3) at a depth of 1, for (n, 2) of x and y, where pixel i covers i to i + 1."""
        centred, distortion = np.asarray(pixels, float).reshape(-1, 1, 2) - 0.5, np.array(self.distortion)
        if self.fisheye:
            plane = cv2.fisheye.undistortPoints(centred, self.matrix, distortion)
        else:
            plane = _undistort(centred, self.matrix, distortion, R=np.eye(3), P=np.eye(3), criteria=_UNTIL_EXACT)
        return np.column_stack([plane[:, 0], np.ones(len(plane))])

    def ray_grid(self, shape: tuple[int, ...], step: int = 1) -> NDArray[np.float32]:
        """`rays` through the centre of every `step`th pixel of an image, as (rows, columns, 3)."""
        ys, xs = np.mgrid[: shape[0] : step, : shape[1] : step] + 0.5
        return self.rays(np.stack([xs, ys], axis=-1)).astype(np.float32).reshape(*xs.shape, 3)

    def project(self, points: ArrayLike) -> NDArray[np.float64]:
        """The inverse of `rays`: (n, 2) pixels for (n, 3) points in front of the camera."""
        project: Any = cv2.fisheye.projectPoints if self.fisheye else cv2.projectPoints
        points, none = np.asarray(points, float).reshape(-1, 1, 3), np.zeros(3)
        return np.asarray(project(points, none, none, self.matrix, np.array(self.distortion))[0][:, 0] + 0.5)


# OpenCV 5 merged the two.
_undistort: Any = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
