"""Follows one flat face, and learns how far it extends.

Each frame is compared with the first and never with the one before, so errors do not add up.
"""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from perception_core.articulation.tracking.alignment import point_jacobians, shift_jacobians, solve
from perception_core.articulation.tracking.matching import Match, match, search, texture
from perception_core.articulation.tracking.planes import Mask, depth_noise, dominant_plane, heights, plane_of, swing
from perception_core.articulation.tracking.views import TILE, Lattice, Shot, View, spread, tile_heights, tile_means
from perception_core.geometry import Floats, inverse, moved, transform, unit

_REACH = 12
"""Tiles from the origin to the lattice's edge."""
_STEEPEST = np.cos(np.radians(80))
_LONGEST_COAST = 0.35
"""Seconds over which a speed is carried on."""
_WORST_PREDICTION = (0.08, np.radians(35))
_EXPOSURE = 0.012
"""Seconds; typical indoors."""
_SOFTNESS = 0.9
"""Of a shot, in pixels."""
_STEPS = 5
_LEAST_CORRELATION, _LEAST_SIGNIFICANCE = 0.2, 4.0
_WORST_SPREAD = (0.001, np.radians(2))
_MOST_VOTES = 4


class Face:
    """Poses are given as a motion: the transform, in the camera's frame, from where it was in the first shot."""

    def __init__(self, first: Shot, camera_T_face: Floats, points: Floats) -> None:
        """`points` are known to be on the face, in the camera's frame."""
        self.motion = np.eye(4)
        """The best guess, also while the face is not recognised."""
        self._first, self._time, self._speed = first, first.time, np.zeros(6)
        self._whole = Lattice(first.pitch(camera_T_face[2, 3]), range(-_REACH, _REACH), range(-_REACH, _REACH))
        self._centres = self._whole.centres()
        self._rest_on(camera_T_face)
        self._votes = self._tiles_at(points).astype(int)
        self._proven = np.zeros(self._whole.shape, bool)
        self._recognised = np.zeros(self._whole.shape, bool)
        self._tiles_when_fitted = int(self._members.sum())

    @property
    def points(self) -> Floats:
        """(k, 3) in the first shot: the middles of the tiles that have been seen to move with it."""
        return moved(self._home, self._centres[self._proven & self._members])

    @property
    def plane(self) -> Floats:
        """In the first shot."""
        return plane_of(self._home)

    def holds(self, points: Floats) -> Mask:
        """Which points of the first shot lie on it."""
        rows, columns, inside = self._indices(points)
        return inside & self._members[rows, columns]

    def shows(self, points: Floats) -> bool:
        """Whether the texture at these points of the first shot was itself recognised in the last."""
        tiles = self._tiles_at(points)
        return bool(self._recognised[tiles].sum() >= tiles.sum() / 3)

    def surrounds(self, point: Floats) -> bool:
        """Whether a point of the first shot lies among the tiles that have been seen to move with it."""
        (row,), (column,), (inside,) = self._indices(point[None])
        tiles = np.argwhere(self._proven & self._members).astype(np.float32)
        if not inside or len(tiles) < 3:
            return False
        return cv2.pointPolygonTest(cv2.convexHull(tiles), (float(row), float(column)), False) > 0

    def follow(self, shot: Shot, guess: Floats | None = None) -> bool:
        """Updates `motion`, starting from a guess at it if there is one. True if the face is recognised there."""
        if not self._members.any():
            return False
        last, elapsed = self.motion @ self._home, shot.time - self._time
        pose = last @ _stepped(self._speed * min(elapsed, _LONGEST_COAST)) if guess is None else guess @ self._home
        lattice = self._busy_tiles()
        settled = self._settled(shot, lattice, pose) if self._faces_camera(pose) else None
        pose = pose if settled is None else settled
        aligned = (
            self._aligned(shot, lattice, pose, self._speed_to(pose, elapsed)) if self._faces_camera(pose) else None
        )
        if aligned is None and settled is None:
            return False
        pose = pose if aligned is None else aligned
        self._speed = self._speed_to(pose, elapsed)
        self.motion, self._time = pose @ inverse(self._home), shot.time
        if self._members.sum() > 1.4 * self._tiles_when_fitted:
            self._refit()
        return aligned is not None

    @property
    def _members(self) -> Mask:
        return (self._votes > 0) & self._flat

    def _speed_to(self, pose: Floats, elapsed: float) -> Floats:
        return (
            _step_of(inverse(self.motion @ self._home) @ pose) / elapsed
            if 0 < elapsed <= _LONGEST_COAST
            else np.zeros(6)
        )

    def _rest_on(self, camera_T_face: Floats) -> None:
        self._home, self._before = camera_T_face, self._whole.view(self._first, camera_T_face)
        self._flat = tile_means(self._before.clear) > 0.25

    def _refit(self) -> None:
        """A plane taken from a small patch is slightly tilted, which would shift the texture far from it."""
        self._tiles_when_fitted = int(self._members.sum())
        plane = self._measured_plane(self._home, self._centres, self._before, self._members & self._proven)
        if plane is not None and self._proven.sum() > 20:
            self._rest_on(swing(self.plane, plane) @ self._home)

    def _indices(self, points: Floats) -> tuple[np.ndarray, np.ndarray, Mask]:
        local = moved(inverse(self._home), points)
        tiles = np.floor(local[:, :2] / (TILE * self._whole.pitch)).astype(int) + _REACH
        inside = ((tiles >= 0) & (tiles < 2 * _REACH)).all(axis=1)
        columns, rows = np.clip(tiles, 0, 2 * _REACH - 1).T
        return rows, columns, inside & (np.abs(local[:, 2]) < 6 * depth_noise(self._home[2, 3]))

    def _tiles_at(self, points: Floats) -> Mask:
        tiles, (rows, columns, inside) = np.zeros(self._whole.shape, bool), self._indices(points)
        tiles[rows[inside], columns[inside]] = True
        return tiles

    def _busy_tiles(self) -> Lattice:
        """The members, and those that may join them next."""
        left, top, width, height = cv2.boundingRect(self._candidates().view(np.uint8))
        return Lattice(
            self._whole.pitch, self._whole.rows[top : top + height], self._whole.columns[left : left + width]
        )

    def _candidates(self) -> Mask:
        near = cv2.dilate(self._members.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
        return near & self._flat & (self._votes > -_MOST_VOTES)

    def _faces_camera(self, pose: Floats) -> bool:
        middle = moved(pose, self._centres[self._members].mean(axis=0))
        return bool(middle[2] > 0.05 and -unit(middle) @ pose[:3, 2] > _STEEPEST)

    def _measured_plane(self, pose: Floats, centres: Floats, view: View, tiles: Mask) -> Floats | None:
        above = tile_heights(view.height, np.abs(view.height) < _WORST_PREDICTION[0])
        tiles = tiles & np.isfinite(above)
        points = moved(pose, centres[tiles]) * (1 - above[tiles] / plane_of(pose)[3])[:, None]
        found = dominant_plane(points, 2.5 * depth_noise(pose[2, 3]))
        return found[0] if found is not None and found[1].sum() >= 0.15 * self._members.sum() else None

    def _settled(self, shot: Shot, lattice: Lattice, pose: Floats) -> Floats | None:
        """The pose swung on to the surface that the depth shows there."""
        crop = lattice.within(self._whole)
        plane = self._measured_plane(pose, self._centres[crop], lattice.view(shot, pose), self._members[crop])
        if plane is None or plane[:3] @ pose[:3, 2] < np.cos(_WORST_PREDICTION[1]):
            return None
        return swing(plane_of(pose), plane) @ pose

    def _aligned(self, shot: Shot, lattice: Lattice, pose: Floats, speed: Floats) -> Floats | None:
        """The pose at which texture and depth fit best; None if that is not convincing."""
        crop, samples = lattice.within(self._whole), lattice.within(self._whole, TILE)
        members, centres, clear = self._members[crop], self._centres[crop], self._before.clear[samples]
        blur = self._blur(pose, speed) - self._blur(self._home, np.zeros(6))
        before, wide = texture(self._before.gray[samples], blur), lattice.grown(1).view(shot, pose)
        shift = search(before.values * (clear & spread(members)), texture(wide.gray, -blur).values * wide.clear)
        pose = pose @ transform((*lattice.pitch * shift, 0))
        points, middle = centres[members], centres[members].mean(axis=0)
        for _ in range(_STEPS):
            view = lattice.view(shot, pose)
            found = match(before, texture(view.gray, -blur), clear & view.clear)
            above = tile_heights(view.height, view.on_face & view.clear)[members]
            rows = found.directions[members] @ shift_jacobians(points, inverse(pose)[:3, 3]) / lattice.pitch
            step, covariance = solve(
                np.vstack([rows.reshape(-1, 6), point_jacobians(points)[:, 2]]),
                np.append(found.shifts[members], np.nan_to_num(above)),
                np.append(found.weights[members], np.isfinite(above) / depth_noise(pose[2, 3]) ** 2),
            )
            pose = pose @ _stepped(step)
            if np.abs(rows @ step).mean() < 0.06 or not self._faces_camera(pose):
                break
        at_middle = point_jacobians(middle[None])[0]
        spreads = np.sqrt([np.trace(at_middle @ covariance @ at_middle.T), np.trace(covariance[3:, 3:])])
        evidence = found.evidence[members].sum()
        correlation = found.correlation[members] @ found.evidence[members] / max(evidence, 1)
        if correlation < max(_LEAST_CORRELATION, _LEAST_SIGNIFICANCE / np.sqrt(evidence + 1)):
            return None
        if (spreads > _WORST_SPREAD).any():
            return None
        self._vote(crop, pose, view, found)
        return pose

    def _blur(self, pose: Floats, speed: Floats) -> Floats:
        """The covariance, in samples, of what the lens and the exposure smear over the face."""
        middle = self._centres[self._members].mean(axis=0)
        point = moved(pose, middle)
        to_pixels = self._first.lens.focal / point[2] * (pose[:2, :2] - np.outer(point[:2] / point[2], pose[2, :2]))
        streak = shift_jacobians(middle[None], inverse(pose)[:3, 3])[0] @ speed * _EXPOSURE
        lens = _SOFTNESS**2 * np.linalg.inv(to_pixels.T @ to_pixels)
        return np.asarray((lens + np.outer(streak, streak) / 12) / self._whole.pitch**2)

    def _vote(self, crop: tuple[slice, slice], pose: Floats, view: View, found: Match) -> None:
        """A tile belongs if it is found where the motion puts it, and could not be there had it stayed still."""
        noise, now = depth_noise(pose[2, 3]), moved(pose, self._centres[crop])
        lifted = np.abs(heights(self.plane, now)) > 7 * noise
        slid = np.linalg.norm(moved(inverse(self._home), now) - self._centres[crop], axis=-1) > 6 * self._whole.pitch
        there = np.abs(tile_heights(view.height, view.on_face)) < 2.5 * noise
        alike = (found.correlation > 0.6) & (found.evidence > 2) & (found.weights.min(axis=-1) > 1)
        belongs = self._candidates()[crop] & there & (lifted | (slid & alike))
        # What is in front may be a hand, but what is behind shows that the face is not there.
        absent = tile_means(view.height < -6 * noise) > 0.4
        self._recognised[:] = False
        self._recognised[crop] = (found.correlation > 0.6) & (found.evidence > 2)
        self._proven[crop] |= belongs
        self._votes[crop] = np.clip(self._votes[crop] + (belongs & ~absent) - absent, -_MOST_VOTES, _MOST_VOTES)


def _stepped(step: Floats) -> Floats:
    """The screw motion of a shift and a rotation vector, so that a steady turn about a hinge stays on its circle."""
    half = Rotation.from_rotvec(step[3:] / 2)
    return transform(half.apply(step[:3]), half * half)


def _step_of(motion: Floats) -> Floats:
    turn = Rotation.from_matrix(motion[:3, :3]).as_rotvec()
    return np.append(Rotation.from_rotvec(-turn / 2).apply(motion[:3, 3]), turn)
