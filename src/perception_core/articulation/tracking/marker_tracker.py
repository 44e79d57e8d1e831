"""Follows grasp markers through a recording, with the face that each is stuck on."""

import numpy as np

from perception_core.articulation.markers.pose import MarkerPose, locate, poses_of_size
from perception_core.articulation.markers.reading import Marker, find_markers
from perception_core.articulation.tracking.face import Face
from perception_core.articulation.tracking.feature_tracker import FeatureTracker
from perception_core.articulation.tracking.views import Shot
from perception_core.camera.rgbd import RgbdFrame
from perception_core.errors import FrameError
from perception_core.geometry import Floats, inverse, moved, pose_distance

_READ_EVERY = 0.5
"""Seconds between looks for new markers, while all known ones are being followed."""
_AGREEMENT = (0.004, np.radians(8))
_SIZE_TOLERANCE = 0.06
_CLEARLY_BETTER = 3.0
_RECENT, _LONGEST_TURN = 0.35, np.radians(20)
_PATTERN = np.stack(np.meshgrid(*[np.linspace(-0.5, 0.5, 25)] * 2, [0.0]), axis=-1).reshape(-1, 3)
"""Points all over a marker whose side is 1."""


class _Track:
    def __init__(self, shot: Shot, located: MarkerPose) -> None:
        self._home, self._side = located
        self._pattern = moved(self._home, self._side * _PATTERN)
        self._first, self.face = shot, Face(shot, self._home, self._pattern)
        self._last, self._last_time = self._home, shot.time
        self._search: FeatureTracker | None = None
        self._carried = False
        """Whether the face is known to move with the marker, and so speaks for it while it is hidden."""

    def follow(self, shot: Shot) -> Floats | None:
        # The back of a door, or its twin, can pass for the face, but has no marker on it.
        recognised = self.face.follow(shot) and not self.face.lacks(self._pattern)
        if recognised and (self._carried or self.face.shows(self._pattern)):
            self._carried = self._carried or self.face.extent.surrounds(self._home[:3, 3])
            return self._placed(shot, self.face.motion @ self._home)
        return None if self._carried else self._hidden(shot)

    def read(self, shot: Shot, frame: RgbdFrame, marker: Marker, followed: Floats | None) -> Floats | None:
        """The pose, given that the marker is decoded in this frame."""
        pose = self._measured(frame, marker)
        if pose is None or (followed is not None and (pose_distance(pose, followed) < _AGREEMENT).all()):
            return followed
        if self.face.follow(shot, pose @ inverse(self._home)):
            refined = self.face.motion @ self._home
            if (pose_distance(pose, refined) < _AGREEMENT).all():
                return self._placed(shot, refined)
        return self._placed(shot, pose)

    def _placed(self, shot: Shot, pose: Floats) -> Floats:
        self._last, self._last_time = pose, shot.time
        return pose

    def _hidden(self, shot: Shot) -> Floats | None:
        """A hand may cover the marker before the part sets off. A face that then moves all around it is its own."""
        if self._search is None:
            self._search = FeatureTracker()
            self._search.add_shot(self._first)
        for face in self._search.add_shot(shot):
            if face.extent.surrounds(self._home[:3, 3]):
                self.face, self._carried, self._search = face, True, None
                return self._placed(shot, face.motion @ self._home)
        return None

    def _measured(self, frame: RgbdFrame, marker: Marker) -> Floats | None:
        try:
            located = locate(marker, frame)
            if abs(located.side / self._side - 1) < _SIZE_TOLERANCE:
                return located.camera_T_marker
        except FrameError:
            pass
        # Without depth, a small square looks nearly the same tilted either way.
        fits = poses_of_size(marker, frame.lens, self._side)
        choices = [pose for pose, error in fits if error < _CLEARLY_BETTER * max(fits[0][1], 0.1)]
        if len(choices) == 2 and frame.time - self._last_time < _RECENT:
            nearest = min(choices, key=lambda pose: pose_distance(pose, self._last)[1])
            return nearest if pose_distance(nearest, self._last)[1] < _LONGEST_TURN else None
        return choices[0] if len(choices) == 1 else None


class MarkerTracker:
    """Feed it one recording, in order. A marker is first placed in a frame that has depth for it."""

    def __init__(self) -> None:
        self.markers: dict[str, Marker] = {}
        """The first sighting of each grasp marker, by its text."""
        self._tracks: dict[str, _Track] = {}
        self._next_read = -np.inf

    def add(self, frame: RgbdFrame) -> dict[str, Floats]:
        """camera_T_marker of every grasp marker that can be placed in this frame, by its text."""
        shot = Shot.of(frame)
        poses = {text: track.follow(shot) for text, track in self._tracks.items()}
        if frame.time >= self._next_read or not poses or any(pose is None for pose in poses.values()):
            self._next_read = frame.time + _READ_EVERY
            found = [marker for marker in find_markers(frame.rgb) if marker.grasp is not None]
            texts = [marker.text for marker in found]
            # Two prints of one marker cannot be told apart.
            for marker in (marker for marker in found if texts.count(marker.text) == 1):
                if marker.text in self._tracks:
                    poses[marker.text] = self._tracks[marker.text].read(shot, frame, marker, poses[marker.text])
                else:
                    poses[marker.text] = self._begin(shot, frame, marker)
        return {text: pose for text, pose in poses.items() if pose is not None}

    def _begin(self, shot: Shot, frame: RgbdFrame, marker: Marker) -> Floats | None:
        try:
            located = locate(marker, frame)
        except FrameError:
            return None
        self.markers[marker.text], self._tracks[marker.text] = marker, _Track(shot, located)
        return located.camera_T_marker
