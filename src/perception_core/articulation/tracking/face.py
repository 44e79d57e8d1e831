"""Follows one flat face by its depth and texture.

Each frame is compared with the first and never with the one before, so errors do not add up.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from perception_core.articulation.tracking.alignment import point_jacobians, shift_jacobians, solve
from perception_core.articulation.tracking.extent import Extent
from perception_core.articulation.tracking.matching import Match, match, search, texture
from perception_core.articulation.tracking.planes import Mask, depth_noise, dominant_plane, plane_of, swing
from perception_core.articulation.tracking.views import TILE, Shot, View, spread, tile_heights, tile_means
from perception_core.geometry import Floats, inverse, moved, transform, unit

_STEEPEST = np.cos(np.radians(80))
_LONGEST_COAST = 0.35
"""Seconds over which a speed is carried on."""
_FARTHEST_MISS, _WIDEST_MISS = 0.08, np.radians(35)
"""Of a prediction that depth can still correct."""
_EXPOSURE = 0.012
"""Seconds; typical indoors."""
_SOFTNESS = 0.9
"""Of a shot, in pixels."""
_STEPS, _SETTLED = 5, 0.06
_WORST_SPREAD = (0.001, np.radians(2))
_COARSER = 1.5
"""Times the pitch, for a face that outgrows its lattice."""


class Face:
    def __init__(self, first: Shot, camera_T_face: Floats, points: Floats) -> None:
        """`points` are known to be on the face, in the camera's frame."""
        self.motion = np.eye(4)
        """From where it was in the first shot, in the camera's frame. The best guess while it is not recognised."""
        self._finest, self._focal = first.pitch(camera_T_face[2, 3]), first.lens.focal
        self.extent = Extent(first, camera_T_face, self._finest)
        self.extent.include(points)
        self._time, self._speed, self._held = first.time, np.zeros(6), False
        self._recognised_at = first.time
        self._alike, self._unlike = np.zeros((2, *self.extent.lattice.shape), bool)
        self._tiles_when_laid = int(self.extent.members.sum())

    @property
    def points(self) -> Floats:
        """(k, 3) in the first shot: the middles of the tiles that have been seen to move with it."""
        return moved(self.extent.home, self.extent.centres[self.extent.proven])

    def shows(self, points: Floats) -> bool:
        """Whether the texture at these points of the first shot was itself recognised in the last."""
        tiles = self.extent.tiles_at(points)
        return bool(tiles.any() and self._alike[tiles].mean() > 0.3)

    def lacks(self, points: Floats) -> bool:
        """Whether these points were in plain view in the last shot, and looked nothing like they did in the first."""
        tiles = self.extent.tiles_at(points)
        return bool(tiles.any() and self._unlike[tiles].mean() > 0.3)

    def follow(self, shot: Shot, guess: Floats | None = None) -> bool:
        """Updates `motion`, starting from a guess at it if there is one. True if the face is recognised there."""
        self._relay()
        if not self.extent.members.any():
            return False
        home, elapsed = self.extent.home, shot.time - self._time
        last, recent = self.motion @ home, 0 < elapsed <= _LONGEST_COAST

        def speed_to(pose: Floats) -> Floats:
            return _step_of(inverse(last) @ pose) / elapsed if recent else np.zeros(6)

        pose = last @ _stepped(self._speed * elapsed * recent) if guess is None else guess @ home
        settled = self._settled(shot, pose) if self._faces_camera(pose) else None
        pose = pose if settled is None else settled
        expected = self._held and recent and guess is None
        aligned = self._aligned(shot, pose, speed_to(pose), expected) if self._faces_camera(pose) else None
        self._held = aligned is not None
        self._recognised_at = shot.time if self._held else self._recognised_at
        # Depth alone bridges a few frames. Any longer, and it wanders on to other surfaces, such as the face's back.
        if self._held or (settled is not None and shot.time - self._recognised_at <= _LONGEST_COAST):
            pose = pose if aligned is None else aligned
            self.motion, self._time, self._speed = pose @ inverse(home), shot.time, speed_to(pose)
        return self._held

    def _relay(self) -> None:
        """A plane taken from a small patch is slightly tilted, which would shift the texture far from the patch."""
        old, count = self.extent, int(self.extent.proven.sum())
        outgrown = old.cramped and old.lattice.pitch == self._finest
        if count < 20 or not (outgrown or count > 1.4 * self._tiles_when_laid):
            return
        if (plane := self._measured_plane(old.home, old.centres, old.before, old.proven)) is None:
            return
        pitch, middle = self._finest * _COARSER if outgrown else old.lattice.pitch, self._middle()
        # Whole tiles, so that each keeps its votes.
        shift = transform(np.rint(middle / (TILE * pitch)) * TILE * pitch)
        self.extent = old.relaid(swing(plane_of(old.home), plane) @ old.home @ shift, pitch)
        self._speed = _step_of(inverse(shift) @ _stepped(0.01 * self._speed) @ shift) / 0.01
        self._tiles_when_laid = int(self.extent.members.sum())

    def _middle(self) -> Floats:
        return np.asarray(self.extent.centres[self.extent.members].mean(axis=0))

    def _faces_camera(self, pose: Floats) -> bool:
        middle = moved(pose, self._middle())
        return bool(middle[2] > 0.05 and -unit(middle) @ pose[:3, 2] > _STEEPEST)

    def _measured_plane(self, pose: Floats, centres: Floats, view: View, tiles: Mask) -> Floats | None:
        above = tile_heights(view.height, np.abs(view.height) < _FARTHEST_MISS)
        seen = tiles & np.isfinite(above)
        points = moved(pose, centres[seen]) * (1 - above[seen] / plane_of(pose)[3])[:, None]
        found = dominant_plane(points, 2.5 * depth_noise(pose[2, 3]))
        return found[0] if found is not None and found[1].sum() >= 0.15 * tiles.sum() else None

    def _settled(self, shot: Shot, pose: Floats) -> Floats | None:
        """The pose swung on to the surface that the depth shows there."""
        extent, lattice = self.extent, self.extent.surroundings()
        crop = lattice.within(extent.lattice)
        plane = self._measured_plane(pose, extent.centres[crop], lattice.view(shot, pose), extent.members[crop])
        if plane is None or plane[:3] @ pose[:3, 2] < np.cos(_WIDEST_MISS):
            return None
        return swing(plane_of(pose), plane) @ pose

    def _aligned(self, shot: Shot, pose: Floats, speed: Floats, expected: bool) -> Floats | None:
        """The pose at which texture and depth fit best; None if that is not convincing."""
        extent, lattice = self.extent, self.extent.surroundings()
        crop, samples = lattice.within(extent.lattice), lattice.within(extent.lattice, TILE)
        members, clear = extent.members[crop], extent.before.clear[samples]
        blur = self._blur(pose, speed) - self._blur(extent.home, np.zeros(6))
        before, wide = texture(extent.before.gray[samples], blur), lattice.grown(1).view(shot, pose)
        shift = search(before.values * (clear & spread(members)), texture(wide.gray, -blur).values * wide.clear)
        pose, points = pose @ transform((*lattice.pitch * shift, 0)), extent.centres[crop][members]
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
            if not self._faces_camera(pose):
                return None
            if np.abs(rows @ step).mean() < _SETTLED:
                break
        at_middle = point_jacobians(self._middle()[None])[0]
        spreads = np.sqrt([np.trace(at_middle @ covariance @ at_middle.T), np.trace(covariance[3:, 3:])])
        if (spreads > _WORST_SPREAD).any() or not _recognised(found, members, expected and np.abs(shift).max() <= 3):
            return None
        self._alike, self._unlike, pinned = np.zeros((3, *extent.lattice.shape), bool)
        self._unlike[crop] = (found.correlation < 0.3) & (tile_means(view.on_face & view.clear) > 0.7)
        self._alike[crop] = (found.correlation > 0.6) & (found.evidence > 2)
        pinned[crop] = found.weights.min(axis=-1) > 1
        extent.vote(shot, pose, self._alike & pinned)
        return pose

    def _blur(self, pose: Floats, speed: Floats) -> Floats:
        """The covariance, in samples, of what the lens and the exposure smear over the face."""
        middle = self._middle()
        point = moved(pose, middle)
        to_pixels = self._focal / point[2] * (pose[:2, :2] - np.outer(point[:2] / point[2], pose[2, :2]))
        streak = shift_jacobians(middle[None], inverse(pose)[:3, 3])[0] @ speed * _EXPOSURE
        lens = _SOFTNESS**2 * np.linalg.pinv(to_pixels.T @ to_pixels)
        return np.asarray((lens + np.outer(streak, streak) / 12) / self.extent.lattice.pitch**2)


def _recognised(found: Match, members: Mask, expected: bool) -> bool:
    """A faint likeness will do for a face that is where it was heading. Elsewhere one edge could give as much."""
    counted = members & (found.evidence > 1)
    correlations, evidence = found.correlation[counted], found.evidence[counted]
    if not counted.any() or (overall := np.average(correlations, weights=evidence)) < 4 / np.sqrt(evidence.sum()):
        return False
    striking = counted.sum() > 0.4 * members.sum() and (overall > 0.5 or np.median(correlations) > 0.25)
    return bool(overall > 0.2 and (expected or striking))


def _stepped(step: Floats) -> Floats:
    """The screw motion of a shift and a rotation vector, so that a steady turn about a hinge stays on its circle."""
    half = Rotation.from_rotvec(step[3:] / 2)
    return transform(half.apply(step[:3]), half * half)


def _step_of(motion: Floats) -> Floats:
    turn = Rotation.from_matrix(motion[:3, :3]).as_rotvec()
    return np.append(Rotation.from_rotvec(-turn / 2).apply(motion[:3, 3]), turn)
