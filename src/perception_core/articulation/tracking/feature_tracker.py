"""Finds and follows the parts that move before a fixed camera, by their own texture."""

from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

import numpy as np

from perception_core.articulation.tracking.face import Face
from perception_core.articulation.tracking.planes import frame_on, plane_of
from perception_core.articulation.tracking.seeds import Seed, Seeder
from perception_core.articulation.tracking.views import Shot
from perception_core.camera.rgbd import RgbdFrame
from perception_core.geometry import Floats, inverse, moved

_MOST_PARTS = 8
_MOST_TRIALS = 2
"""Of seeds, in one frame."""
_LEAST_FRAMES, _LEAST_POINTS = 4, 6
_LEAST_TRAVEL, _SAME_MOTION = 0.012, 0.002
_PROBATION = 1.0
"""Seconds for which a track that is not yet convincing may go unseen."""


class Part(NamedTuple):
    times: Floats
    """(n,): the first frame, and those in which it was recognised."""
    poses: Floats
    """(n, 4, 4) camera_T_part. The origin is the centroid of `points`, and z the normal on the camera's side."""
    points: Floats
    """(k, 3) on the part, in the camera's frame at the first frame."""


@dataclass(eq=False)
class Track:
    face: Face
    times: list[float]
    motions: list[Floats] = field(default_factory=lambda: [np.eye(4)])
    travel: float = 0.0
    """How much farther from home it has been than when it was found. A cover that lands on the table is never seen
    to leave, though it may match the table under it by a shadow that falls across both."""

    @property
    def convincing(self) -> bool:
        return len(self.times) >= _LEAST_FRAMES and self.travel > _LEAST_TRAVEL

    def follow(self, shot: Shot, guess: Floats | None = None) -> bool:
        if not self.face.follow(shot, guess):
            return False
        self.times.append(shot.time)
        self.motions.append(self.face.motion)
        if len(points := self.face.points) >= _LEAST_POINTS:
            found, now = (_gap(np.eye(4), motion, points) for motion in (self.motions[1], self.motions[-1]))
            self.travel = max(self.travel, now - found)
        return True


class FeatureTracker:
    """Feed it one recording, in order. It keeps the first frame and one pose a frame for each part."""

    def __init__(self) -> None:
        self._start: tuple[Shot, Seeder] | None = None
        self._tracks: list[Track] = []
        self._frames = 0

    def add(self, frame: RgbdFrame) -> None:
        self.add_shot(Shot.of(frame))

    def add_shot(self, shot: Shot) -> list[Face]:
        """Returns the faces recognised in it."""
        self._frames += 1
        if self._start is None:
            self._start = shot, Seeder(shot)
            return []
        first, seeder = self._start
        seen: list[Track] = []
        for track in list(self._tracks):
            if not track.follow(shot):
                continue
            # An arm across a part can split it into two seeds.
            if not track.convincing and any(
                _agrees(other.face, track.face.motion, track.face.points) for other in seen
            ):
                self._tracks.remove(track)
            else:
                seen.append(track)
        self._tracks = [track for track in self._tracks if track.convincing or shot.time - track.times[-1] < _PROBATION]
        trials = 0
        for seed in chain(seeder.lifted(shot), seeder.slid(shot) if self._frames % 2 else ()):
            if any(_explains(track.face, seed) for track in seen):
                continue
            lost = [
                track
                for track in self._tracks
                if track not in seen and track.face.extent.holds(seed.points).mean() > 0.3
            ]
            track = lost[0] if lost else Track(Face(first, seed.camera_T_face, seed.points), [first.time])
            if (lost or len(self._tracks) < _MOST_PARTS) and track.follow(shot, seed.motion):
                seen.append(track)
                self._tracks += [] if lost else [track]
            if (trials := trials + 1) == _MOST_TRIALS:
                break
        return [track.face for track in seen]

    def parts(self) -> list[Part]:
        """The most convincing first: large, far moved and often seen."""
        tracks = [track for track in self._tracks if track.convincing and len(track.face.points) >= _LEAST_POINTS]
        tracks.sort(key=lambda track: -len(track.face.points) * track.travel * len(track.times))
        parts, kept = [], list[Face]()
        for track in tracks:
            points = track.face.points
            if not any(face.extent.holds(points).mean() > 0.3 for face in kept):
                home = frame_on(plane_of(track.face.extent.home), points.mean(axis=0))
                parts.append(Part(np.array(track.times), np.array(track.motions) @ home, points))
                kept.append(track.face)
        return parts


def _explains(face: Face, seed: Seed) -> bool:
    """Whether the seed is this face where it is now, or what it has uncovered."""
    there_now = moved(inverse(face.motion) @ seed.motion, seed.points)
    overlaps = face.extent.holds(there_now).mean() > 0.1 or face.extent.holds(seed.points).mean() > 0.3
    return bool(overlaps or _agrees(face, seed.motion, seed.points))


def _agrees(face: Face, motion: Floats, points: Floats) -> bool:
    return len(points) > 0 and _gap(face.motion, motion, points) < _SAME_MOTION


def _gap(motion: Floats, other: Floats, points: Floats) -> float:
    return float(np.linalg.norm(moved(motion, points) - moved(other, points), axis=1).mean())
