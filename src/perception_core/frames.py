"""TF without ROS: poses between named frames, fixed or moving."""

import math
import threading
from bisect import bisect_left, insort
from collections.abc import Mapping
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from perception_core.errors import InputError
from perception_core.geometry import Floats, inverse, transform
from perception_core.stamps import to_seconds

HISTORY_SECONDS = 10.0
MAX_SAMPLES = 20_000
MAX_GAP_SECONDS = 0.5
# A sample further back than this is not merely late: the clock has been reset.
_JUMP_SECONDS = 1.0
_TIME = attrgetter("time")


class ForgottenError(InputError):
    """The history has passed the time that was asked for without covering it, so waiting will not help."""


class _Sample(NamedTuple):
    time: float
    position: tuple[float, ...]
    orientation: tuple[float, ...]

    def matrix(self) -> Floats:
        return transform(self.position, Rotation.from_quat(self.orientation))


@dataclass
class _Link:
    parent: str
    child: str
    static: bool
    samples: list[_Sample]

    def add(self, sample: _Sample) -> None:
        samples = self.samples
        if self.static or (samples and sample.time < samples[-1].time - _JUMP_SECONDS):
            samples.clear()
        insort(samples, sample, key=_TIME)
        # One older sample stays, so that the whole history can be interpolated.
        expired = bisect_left(samples, samples[-1].time - HISTORY_SECONDS, key=_TIME) - 1
        del samples[: max(0, expired, len(samples) - MAX_SAMPLES)]

    def at(self, time: float | None) -> Floats:
        samples, name = self.samples, f"the transform from {self.parent!r} to {self.child!r}"
        if self.static:
            return samples[0].matrix()
        if time is None:
            raise InputError(f"{name} moves; publish it on /tf_static if it is fixed")
        index = bisect_left(samples, time, key=_TIME)
        if index == len(samples):
            raise InputError(f"{name} ends before the picture's stamp; check its publisher and the clocks")
        if (after := samples[index]).time == time:
            return after.matrix()
        if index == 0:
            raise ForgottenError(f"{name} begins after the picture's stamp; check the clocks")
        before = samples[index - 1]
        if after.time - before.time > MAX_GAP_SECONDS and before[1:] != after[1:]:
            raise ForgottenError(f"{name} pauses for over {MAX_GAP_SECONDS} s while it moves; publish it more often")
        share = (time - before.time) / (after.time - before.time)
        start, end = Rotation.from_quat(before.orientation), Rotation.from_quat(after.orientation)
        position = (1 - share) * np.array(before.position) + share * np.array(after.position)
        return transform(position, start * Rotation.from_rotvec(share * (start.inv() * end).as_rotvec()))


class TransformBuffer:
    """Any thread may call it. It interpolates between samples and never extrapolates."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}
        self._refused: set[str] = set()
        self._lock = threading.RLock()

    def add(self, parent: str, child: str, parent_T_child: Floats, time: float | None = None) -> None:
        """With no `time`, the transform is static."""
        orientation = Rotation.from_matrix(parent_T_child[:3, :3]).as_quat()
        self._add(parent, child, time, tuple(parent_T_child[:3, 3]), tuple(orientation))

    def add_message(self, message: Any, static: bool) -> None:
        """From a TFMessage. Another node's bad transform is an error only to a look-up that needs it."""
        for link in message.transforms:
            shift, turn = link.transform.translation, link.transform.rotation
            time = None if static else to_seconds(link.header.stamp)
            position, orientation = (shift.x, shift.y, shift.z), (turn.x, turn.y, turn.z, turn.w)
            self._add(link.header.frame_id, link.child_frame_id, time, position, orientation)

    def pose(self, base: str, frame: str, time: float | None = None) -> Floats:
        """base_T_frame, through static transforms alone if there is no `time`. Raises InputError, naming the gap."""
        with self._lock:
            (base_root, to_base), (root, to_frame) = self._chain(base), self._chain(frame)
            if root != base_root:
                invalid = sorted(self._refused & {root, base_root})
                cause = f": the one for {invalid[0]!r} is not a valid pose" if invalid else ""
                raise InputError(f"no transform joins {base!r} to {root!r}{cause}; publish it on /tf_static or /tf")
            # What both hang from cancels: a wrist camera's own two frames need no pose of the arm.
            while to_base and to_frame and to_base[-1] is to_frame[-1]:
                del to_base[-1], to_frame[-1]
            return inverse(_composed(to_base, time)) @ _composed(to_frame, time)

    def locate(self, world: str, frame: str, fixed: Mapping[str, Floats], time: float | None = None) -> Floats:
        """world_T_frame, where a pose in `fixed` wins over TF."""
        return fixed[frame] if frame in fixed else self.pose(world, frame, time)

    def _add(
        self, parent: str, child: str, time: float | None, position: tuple[float, ...], orientation: tuple[float, ...]
    ) -> None:
        parent, child, static = parent.lstrip("/"), child.lstrip("/"), time is None
        with self._lock:
            if not (math.isfinite(sum(position)) and abs(math.hypot(*orientation) - 1) <= 0.01):
                self._refused.add(child)
                return
            self._refused.discard(child)
            link = self._links.get(child)
            if link is None or (link.parent, link.static) != (parent, static):
                link = self._links[child] = _Link(parent, child, static, [])
            link.add(_Sample(time or 0.0, position, orientation))

    def _chain(self, frame: str) -> tuple[str, list[_Link]]:
        """The frame's root, and the links up to it."""
        frame, links = frame.lstrip("/"), list[_Link]()
        while (link := self._links.get(frame)) is not None:
            if len(links) == len(self._links):
                raise InputError(f"the transforms around {frame!r} form a loop; give each frame one parent")
            links.append(link)
            frame = link.parent
        return frame, links


def _composed(links: list[_Link], time: float | None) -> Floats:
    pose = np.eye(4)
    for link in links:
        pose = link.at(time) @ pose
    return pose
