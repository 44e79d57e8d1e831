"""How far a flat face reaches in the first shot: which tiles of a lattice on its plane move with it."""

import cv2
import numpy as np

from perception_core.articulation.tracking.planes import Mask, depth_noise, heights, plane_of
from perception_core.articulation.tracking.views import TILE, Lattice, Shot, tile_heights, tile_means
from perception_core.geometry import Floats, inverse, moved

_REACH = 12
"""Tiles from the origin to the lattice's edge."""
_MOST_VOTES = 4


class Extent:
    def __init__(self, first: Shot, home: Floats, pitch: float) -> None:
        self.home = home
        """camera_T_face in the first shot."""
        self.lattice = Lattice(pitch, range(-_REACH, _REACH), range(-_REACH, _REACH))
        self.centres, self.before = self.lattice.centres(), self.lattice.view(first, home)
        self._first, self._flat = first, tile_means(self.before.clear) > 0.25
        self._votes = np.zeros(self.lattice.shape, int)
        self._moved = np.zeros(self.lattice.shape, bool)

    @property
    def members(self) -> Mask:
        return (self._votes > 0) & self._flat

    @property
    def proven(self) -> Mask:
        """The members that have been seen to move with it."""
        return self.members & self._moved

    @property
    def cramped(self) -> bool:
        return bool(self.members[[0, -1]].sum() + self.members[:, [0, -1]].sum() >= 3)

    def include(self, points: Floats) -> None:
        self._votes[self.tiles_at(points)] = 1

    def relaid(self, home: Floats, pitch: float) -> "Extent":
        """What is known, on another lattice."""
        other = Extent(self._first, home, pitch)
        tiles, inside = self._find(moved(home, other.centres))
        other._votes, other._moved = self._votes[tiles] * inside, self._moved[tiles] & inside
        return other

    def holds(self, points: Floats) -> Mask:
        """Which points of the first shot lie on it."""
        tiles, inside = self._find(points)
        return inside & self.members[tiles]

    def tiles_at(self, points: Floats) -> Mask:
        chosen, ((rows, columns), inside) = np.zeros(self.lattice.shape, bool), self._find(points)
        chosen[rows[inside], columns[inside]] = True
        return chosen

    def surrounds(self, point: Floats) -> bool:
        """Whether a point of the first shot lies among the proven tiles."""
        (row, column), inside = self._find(point)
        tiles = np.argwhere(self.proven).astype(np.float32)
        if not inside or len(tiles) < 3:
            return False
        return cv2.pointPolygonTest(cv2.convexHull(tiles), (float(row), float(column)), True) > -0.8

    def surroundings(self) -> Lattice:
        """The members, and a tile more all round."""
        left, top, width, height = cv2.boundingRect(self._near().view(np.uint8))
        whole = self.lattice
        return Lattice(whole.pitch, whole.rows[top : top + height], whole.columns[left : left + width])

    def vote(self, shot: Shot, pose: Floats, alike: Mask) -> None:
        """A tile belongs if it is found where `pose` puts it, and could not be there had it stayed still.

        `alike` is where the texture matches.
        """
        view, noise, now = self.lattice.view(shot, pose), depth_noise(pose[2, 3]), moved(pose, self.centres)
        there = self._flat & (tile_heights(np.abs(view.height), view.on_face) < 2.5 * noise)
        lifted = there & (np.abs(heights(plane_of(self.home), now)) > 7 * noise)
        slid = np.linalg.norm(moved(inverse(self.home), now) - self.centres, axis=-1) > TILE / 2 * self.lattice.pitch
        # Beyond an arm that lies across the face, a block counts. A mere strip is where the plane cuts something else.
        blocks = cv2.morphologyEx(lifted.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)) > 0
        # What is in front may be a hand, but what is behind shows that the face is not there.
        absent = tile_means(view.height < -6 * noise) > 0.4
        belongs = (blocks | self._near() & (lifted | there & slid & alike)) & ~absent
        # A neighbour that sets off at the same time keeps step for a moment, and then comes in front.
        absent |= self.proven & (self._votes < _MOST_VOTES) & (tile_means(view.height > 6 * noise) > 0.6)
        self._moved |= belongs
        self._votes = np.clip(self._votes + belongs - absent, -_MOST_VOTES, _MOST_VOTES)

    def _near(self) -> Mask:
        return cv2.dilate(self.members.view(np.uint8), np.ones((3, 3), np.uint8)) > 0

    def _find(self, points: Floats) -> tuple[tuple[np.ndarray, np.ndarray], Mask]:
        """Each point's row and column, and whether it is on the lattice at all."""
        local = moved(inverse(self.home), points)
        tiles = np.floor(local[..., :2] / (TILE * self.lattice.pitch)).astype(int) + _REACH
        nearest = np.clip(tiles, 0, 2 * _REACH - 1)
        inside = (tiles == nearest).all(axis=-1) & (np.abs(local[..., 2]) < 6 * depth_noise(self.home[2, 3]))
        return (nearest[..., 1], nearest[..., 0]), inside
