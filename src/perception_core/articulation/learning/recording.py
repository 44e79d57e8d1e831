"""What is kept of a demonstration as it goes by: the tracks of its parts, and coarse depth."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perception_core.articulation.joints.fit import MIN_POINTS
from perception_core.articulation.markers.reading import Marker
from perception_core.articulation.tracking.feature_tracker import FeatureTracker
from perception_core.articulation.tracking.marker_tracker import MarkerTracker
from perception_core.camera.rgbd import RgbdFrame
from perception_core.errors import FrameError, InputError
from perception_core.geometry import Floats, moved, pose_distance

MAX_SECONDS = 120.0
_LEAST_TRAVEL = 0.02
_SMALLEST_SIDE, _LEAST_DEPTH = 100, 0.1
_DEPTH_COLUMNS, _DEPTH_PERIOD = 256, 0.06
_STILL_SECONDS, _LOOK_BACK = 1.5, 5
_CHANGE, _CHANGED_SHARE, _NEARBY = 0.015, 0.002, 0.6
_CAMERA_SHAKE = (0.005, np.radians(0.5))


class Trail(NamedTuple):
    """One part, in the camera's frame."""

    name: str
    times: Floats
    poses: Floats
    closed: RgbdFrame
    """In which it was first seen."""
    on_part: Floats
    marker: Marker | None

    @property
    def travel(self) -> float:
        """How far it got from its start, with a few stray poses left out."""
        distances = np.sort(np.linalg.norm(self.poses[:, :3, 3] - self.poses[0, :3, 3], axis=1))
        return float(distances[-min(3, len(distances))])

    @property
    def has_moved(self) -> bool:
        return self.travel > _LEAST_TRAVEL and len(self.times) >= MIN_POINTS


class Recording:
    """It follows markers, and until one moves, the features of whatever else does. The camera must keep still."""

    def __init__(self) -> None:
        self._markers, self._features = MarkerTracker(), FeatureTracker()
        self._sightings: dict[str, tuple[RgbdFrame, list[tuple[float, Floats]]]] = {}
        self.first: RgbdFrame | None = None
        self.world_T_camera: Floats | None = None
        """From the first frame that has it. That world's z axis is taken to point up."""
        self.frames = self.without_depth = 0
        self.depths: list[tuple[float, NDArray[np.float16]]] = []
        self.depth_step = 1
        self.newest: dict[str, Floats] = {}
        """The markers placed in the last frame."""
        self.ended = False
        """A part has moved, and all has been still for a while."""
        self._last_change: float | None = None
        self._marker_moved = False

    def add(self, frame: RgbdFrame) -> None:
        """Raises InputError."""
        if min(frame.depth.shape) < _SMALLEST_SIDE:
            raise FrameError(f"the picture is under {_SMALLEST_SIDE} pixels a side; use a higher resolution")
        # A camera that has just started gives colour first, and the first frame is the measure of all others.
        if self.first is None and np.isfinite(frame.depth[::8, ::8]).mean() < _LEAST_DEPTH:
            self.without_depth += 1
            return
        if self.first is None:
            self.first, self.depth_step = frame, max(1, frame.depth.shape[1] // _DEPTH_COLUMNS)
        self._require_one_take(self.first, frame)
        self.frames += 1
        self.newest = self._markers.add(frame)
        for text, pose in self.newest.items():
            self._sightings.setdefault(text, (frame, []))[1].append((frame.time, pose))
        # A hand may hide the marker throughout, or the marker may be another object's.
        self._marker_moved = self._marker_moved or (bool(self.newest) and bool(self._marked_movers()))
        if not self._marker_moved:
            self._features.add(frame)
        if not self.depths or frame.time >= self.depths[-1][0] + _DEPTH_PERIOD:
            self.depths.append((frame.time, frame.depth[:: self.depth_step, :: self.depth_step].astype(np.float16)))
            self._watch_for_end(frame)

    @property
    def markers(self) -> list[str]:
        return list(self._sightings)

    @property
    def stirring(self) -> bool:
        return self._last_change is not None and self._last_change == self.depths[-1][0]

    def trails(self) -> list[Trail]:
        """Of the parts that moved: the marked ones, farthest first, or else the others, most convincing first."""
        if (marked := self._marked_movers()) or self.first is None:
            return sorted(marked, key=lambda trail: -trail.travel)
        parts = enumerate(self._features.parts(), 1)
        trails = (Trail(f"part {number}", *part[:2], self.first, part.points, None) for number, part in parts)
        return [trail for trail in trails if trail.has_moved]

    def _marked_movers(self) -> list[Trail]:
        trails = []
        for text, (closed, sightings) in self._sightings.items():
            times, poses = map(np.array, zip(*sightings, strict=True))
            marker = self._markers.markers[text]
            assert marker.grasp is not None
            trails.append(Trail(text, times, poses, closed, moved(poses[0], marker.grasp.on_part()), marker))
        return [trail for trail in trails if trail.has_moved]

    def _require_one_take(self, first: RgbdFrame, frame: RgbdFrame) -> None:
        if frame.rgb.shape != first.rgb.shape or (self.depths and frame.time < self.depths[-1][0]):
            raise FrameError("the picture's size or its clock jumped; record the demonstration in one take")
        if frame.time - first.time > MAX_SECONDS:
            raise InputError(f"the demonstration is past the limit of {MAX_SECONDS:g} s; record the opening alone")
        if self.world_T_camera is None:
            self.world_T_camera = frame.world_T_camera
        elif (now := frame.world_T_camera) is not None and (
            pose_distance(self.world_T_camera, now) > _CAMERA_SHAKE
        ).any():
            raise FrameError("the camera moved; keep it still throughout the demonstration")

    def _watch_for_end(self, frame: RgbdFrame) -> None:
        now, before = (self.depths[-back][1].astype(np.float32) for back in (1, min(_LOOK_BACK, len(self.depths))))
        changed = np.abs(now - before) > _CHANGE * np.maximum(now, 1) ** 2
        if self._sightings:
            # People go by in the background.
            _, sightings = next(iter(self._sightings.values()))
            changed &= np.minimum(now, before) < sightings[0][1][2, 3] + _NEARBY
        if changed.mean() > _CHANGED_SHARE:
            self._last_change = frame.time
        elif self._last_change is not None and frame.time - self._last_change > _STILL_SECONDS:
            self._last_change = None
            self.ended = bool(self.trails())
