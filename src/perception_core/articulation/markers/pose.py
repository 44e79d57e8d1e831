"""A marker's pose and size, from its corners and the depth of the surface that it is on.

A plane is written as the vector c for which c · ray = 1 / depth, in which a stereo camera's noise is even.
"""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from perception_core.articulation.markers.corners import SQUARE, edge_lengths, homography, mapped
from perception_core.articulation.markers.reading import Marker
from perception_core.camera.lens import Lens
from perception_core.camera.rgbd import RgbdFrame
from perception_core.errors import FrameError
from perception_core.geometry import Floats, moved, transform, unit

UNIT_CORNERS = np.column_stack([(SQUARE - 0.5) * (1, -1), np.zeros(4)])
"""In the frame of a marker whose side is 1."""

_SAMPLES = 45
"""Along each side of the square in which depth is read."""
_SURROUND = 0.055
"""Metres from the marker's centre to that square's edge."""
_LEAST_SAMPLES = 40
_PATCH = 64
"""Pixels. Depth errors are alike over about this area, so its samples count as one."""
_LEAST_NOISE = 0.0005
"""Of 1 / depth."""
_CORNER_NOISE = 0.06
"""Pixels."""
_WORST_CORNER = 0.12
"""As a share of the side. Beyond it the depth is not that of the marker's surface."""


class MarkerPose(NamedTuple):
    camera_T_marker: Floats
    side: float
    """Metres, without the margin."""


def locate(marker: Marker, frame: RgbdFrame) -> MarkerPose:
    """Raises FrameError where the depth does not place it."""
    rays = frame.lens.rays(marker.corners)
    plane, whitening = _surface(marker, rays, frame)
    on_plane = rays / (rays @ plane)[:, None]
    start, side = _square(on_plane)

    def pose(step: Floats) -> Floats:
        return start @ transform(step[:3], Rotation.from_rotvec(step[3:6]))

    def errors(step: Floats) -> Floats:
        camera_T_marker = pose(step)
        points, (normal, centre) = moved(camera_T_marker, (side + step[6]) * UNIT_CORNERS), camera_T_marker[:3, 2:].T
        pixels = frame.lens.focal * (points / points[:, 2:] - rays)[:, :2]
        return np.append(pixels / _CORNER_NOISE, whitening @ (normal / (normal @ centre) - plane))

    # The corners' foreshortening gives the slant better than so small a patch of depth, except from straight ahead.
    step = least_squares(errors, np.zeros(7), method="lm", max_nfev=80, ftol=1e-4).x
    found = MarkerPose(pose(step), float(side + step[6]))
    slant_allowance = 1 / abs(unit(plane) @ unit(rays.mean(axis=0)))
    gap = np.linalg.norm(on_plane - moved(found.camera_T_marker, found.side * UNIT_CORNERS), axis=1).max()
    if not gap < _WORST_CORNER * found.side * slant_allowance:
        raise FrameError(f"the depth at the marker {marker.text!r} does not fit its shape; stick it on a flat surface")
    return found


def poses_of_size(marker: Marker, lens: Lens, side: float) -> list[tuple[Floats, float]]:
    """Without depth: the two camera_T_marker that suit the corners, each with its error in pixels, the best first."""
    rays, corners = np.ascontiguousarray(lens.rays(marker.corners)[:, :2]), side * UNIT_CORNERS
    _, turns, shifts, _ = cv2.solvePnPGeneric(corners, rays, np.eye(3), np.zeros(4), flags=cv2.SOLVEPNP_IPPE)
    poses = [transform(t.ravel(), Rotation.from_rotvec(r.ravel())) for r, t in zip(turns, shifts, strict=True)]
    errors = [float(np.abs(lens.project(moved(pose, corners)) - marker.corners).mean()) for pose in poses]
    return sorted(((pose, e) for pose, e in zip(poses, errors, strict=True) if e < 1), key=lambda each: each[1])


def _square(points: Floats) -> tuple[Floats, float]:
    """The pose and side of the square nearest to four points."""
    centre = points.mean(axis=0)
    return transform(centre, Rotation.align_vectors(points - centre, UNIT_CORNERS)[0]), edge_lengths(points).mean()


def _surface(marker: Marker, corner_rays: Floats, frame: RgbdFrame) -> tuple[Floats, Floats]:
    """The plane, and the matrix that turns a change in it into standard deviations."""
    to_rays = homography(SQUARE - 0.5, corner_rays[:, :2])
    lacking = FrameError(f"the marker {marker.text!r} has too little depth; move the camera or reduce glare")
    _, _, nearby = _samples(to_rays, 0.8, frame)
    if np.isfinite(nearby).sum() < _LEAST_SAMPLES:
        raise lacking
    side = edge_lengths(corner_rays).max() / np.nanmedian(nearby)
    reach = float(np.clip(_SURROUND / side, 0.9, 2.5))
    distance, rays, inverse_depth = _samples(to_rays, reach, frame)
    valid, values = np.isfinite(inverse_depth), np.nan_to_num(inverse_depth)
    inner = valid & (distance <= 0.8)
    if inner.sum() < _LEAST_SAMPLES:
        raise lacking
    weights = inner.astype(float)
    # The fit grows outwards, so that the ridge, a hand or the table beyond an edge never has a say.
    for radius in (0.8, 0.8, 0.8, (0.8 + reach) / 2, reach, reach, reach):
        plane = np.linalg.lstsq(rays * weights[:, None], values * weights, rcond=None)[0]
        errors = values - rays @ plane
        noise = max(1.48 * float(np.median(np.abs(errors[inner]))), _LEAST_NOISE)
        near = valid & (np.abs(errors) < 4 * noise)
        # The step down from a thin book is lost in one sample's noise, but not in its neighbourhood's.
        drift = _blurred(errors * near) / np.maximum(_blurred(near), 1e-6)
        weights = near * (distance <= radius) * np.clip(1 - (drift / (1.5 * noise)) ** 2, 0, 1)
    if weights.sum() < _LEAST_SAMPLES / 2 or (corner_rays @ plane).min() <= 0:
        raise lacking
    area = abs(cv2.contourArea(marker.corners.astype(np.float32))) * (2 * reach / _SAMPLES) ** 2
    return plane, np.linalg.qr(rays * weights[:, None], mode="r") * np.sqrt(min(area / _PATCH, 1)) / noise


def _samples(to_rays: Floats, reach: float, frame: RgbdFrame) -> tuple[Floats, Floats, Floats]:
    """On a lattice out to `reach` sides from the centre: the distance in sides, the ray and 1 / depth."""
    steps = np.linspace(-reach, reach, _SAMPLES)
    lattice = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    rays = np.column_stack([mapped(to_rays, lattice), np.ones(len(lattice))])
    pixels = frame.lens.project(rays).astype(np.float32).reshape(_SAMPLES, _SAMPLES, 2) - 0.5
    depth = cv2.remap(frame.depth, pixels, None, cv2.INTER_NEAREST).ravel().astype(float)  # type: ignore[call-overload]
    return np.abs(lattice).max(axis=1), rays, 1 / np.where(depth > 0, depth, np.nan)


def _blurred(samples: np.ndarray) -> Floats:
    return np.asarray(cv2.blur(samples.astype(float).reshape(_SAMPLES, _SAMPLES), (7, 7)), float).ravel()
