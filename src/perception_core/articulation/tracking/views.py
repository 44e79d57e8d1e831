"""A flat face as it would look from straight ahead, on a lattice that is fixed to it and divided into tiles."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from perception_core.articulation.tracking.planes import Mask, depth_noise, plane_of
from perception_core.camera.lens import Lens
from perception_core.camera.rgbd import RgbdFrame
from perception_core.geometry import Floats, moved

Samples = NDArray[np.float32]

TILE = 12
"""Samples a side."""
_PIXELS_PER_SAMPLE = 1.5
_FINEST_FOCAL = 950.0
"""A camera that resolves more is treated as this one, which bounds the work."""
_NEAR_A_STEP = np.ones((9, 9), np.uint8)


class Shot(NamedTuple):
    """A frame, made ready for sampling."""

    time: float
    gray: Samples
    depth: Samples
    lens: Lens

    @classmethod
    def of(cls, frame: RgbdFrame) -> "Shot":
        gray = cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
        softened = cv2.GaussianBlur(gray, (0, 0), 0.5 * max(1, frame.lens.focal / _FINEST_FOCAL))
        return cls(frame.time, np.asarray(softened, np.float32), frame.depth, frame.lens)

    def pitch(self, depth: float) -> float:
        """Metres between samples that suit a face at this depth."""
        return _PIXELS_PER_SAMPLE * depth / min(self.lens.focal, _FINEST_FOCAL)


class View(NamedTuple):
    gray: Samples
    height: Samples
    """Metres by which the measured surface stands above the face; NaN where there is no depth."""
    on_face: Mask
    clear: Mask
    """Nothing off the face is near. A hole in the depth counts as clear."""


@dataclass(frozen=True)
class Lattice:
    """Columns run along the face's x and rows along its y. Tile (0, 0) has its low corner at the face's origin."""

    pitch: float
    rows: range
    columns: range

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    def grown(self, tiles: int) -> "Lattice":
        return Lattice(self.pitch, *(range(r.start - tiles, r.stop + tiles) for r in (self.rows, self.columns)))

    def within(self, whole: "Lattice", scale: int = 1) -> tuple[slice, slice]:
        """Where its tiles are among those of `whole`; with a `scale` of TILE, its samples."""
        top, left = self.rows.start - whole.rows.start, self.columns.start - whole.columns.start
        return np.s_[scale * top : scale * (top + self.shape[0]), scale * left : scale * (left + self.shape[1])]

    def centres(self) -> Floats:
        """Of the tiles, (rows, columns, 3) in the face's frame."""
        xs, ys = np.meshgrid(self.columns, self.rows)
        return np.stack([xs + 0.5, ys + 0.5, 0.0 * xs], axis=-1) * TILE * self.pitch

    def view(self, shot: Shot, camera_T_face: Floats) -> View:
        first = moved(
            camera_T_face, self.pitch * np.array([TILE * self.columns[0] + 0.5, TILE * self.rows[0] + 0.5, 0])
        )
        camera_from_sample = np.column_stack([self.pitch * camera_T_face[:3, :2], first])
        width, height = TILE * self.shape[1], TILE * self.shape[0]
        xs, ys = shot.lens.plane_maps(np.linalg.pinv(camera_from_sample), (width, height))
        gray = cv2.remap(shot.gray, xs, ys, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        depth = cv2.remap(shot.depth, xs, ys, cv2.INTER_NEAREST, borderValue=(0,))
        across, down, start = camera_from_sample[2].tolist()
        expected = start + across * np.arange(width, dtype="f4") + down * np.arange(height, dtype="f4")[:, None]
        above = (1 - depth / np.maximum(expected, 1e-3)) * float(plane_of(camera_T_face)[3])
        gap, tolerance = np.abs(above), 6 * depth_noise(float(camera_T_face[2, 3]))
        clear = cv2.dilate((gap >= tolerance).view(np.uint8), _NEAR_A_STEP) == 0
        return View(np.asarray(gray, np.float32), np.asarray(above, np.float32), gap < tolerance, clear)


def tile_means(samples: np.ndarray) -> Floats:
    size = (samples.shape[1] // TILE, samples.shape[0] // TILE)
    return np.asarray(cv2.resize(np.asarray(samples, np.float32), size, interpolation=cv2.INTER_AREA), float)


def tile_heights(height: Samples, counted: Mask) -> Floats:
    """The mean of each tile's counted samples; NaN where they are under half of it."""
    share = tile_means(counted)
    return tile_means(np.where(counted, height, np.float32(0))) / np.where(share > 0.5, share, np.nan)


def spread(tiles: Mask) -> Mask:
    """From one value a tile to one a sample."""
    return tiles.repeat(TILE, axis=0).repeat(TILE, axis=1)
