"""Some joints' states, from a topic that may carry others too, in any order."""

import time
from collections import deque
from collections.abc import Sequence

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import JointState

from perception.ros.convert import to_seconds
from perception.ros.polled import Polled
from perception_core.arm.trajectory import Joints
from perception_core.outcome import Code, SkillError

SILENCE_SECONDS = 1.0
_POLLS_KEPT = 100


class JointFeed:
    def __init__(self, node: Node, topic: str, names: Sequence[str]) -> None:
        self._input, self._names = Polled(node, JointState, topic, 4), names
        self._history: deque[JointState] = deque(maxlen=_POLLS_KEPT)
        self._arrived = 0.0
        self._other_names: Sequence[str] = ()

    def close(self) -> None:
        self._input.close()

    def poll(self) -> None:
        for state in reversed(self._input.take()):
            if not set(self._names).issubset(state.name):
                self._other_names = state.name
                continue
            if not self._history or state.header.stamp != self._history[-1].header.stamp:
                self._history.append(state)
                self._arrived = time.monotonic()
            break

    def newest(self) -> Joints:
        self.poll()
        topic = self._input.topic
        if not self._history and self._other_names:
            missing = next(name for name in self._names if name not in self._other_names)
            raise SkillError(Code.NOT_READY, f"{topic} lacks {missing}; it has {', '.join(self._other_names)}")
        if not self._history or time.monotonic() - self._arrived > SILENCE_SECONDS:
            raise SkillError(Code.JOINTS_STALE, f"no new joint states on {topic}; is the driver running?")
        return self._joints(self._history[-1])

    def newest_stamp(self) -> float:
        self.poll()
        return to_seconds(self._history[-1].header.stamp) if self._history else 0.0

    def nearest(self, stamp: float) -> Joints:
        """Of the last two seconds."""
        self.newest()
        return self._joints(min(self._history, key=lambda state: abs(to_seconds(state.header.stamp) - stamp)))

    def _joints(self, state: JointState) -> Joints:
        if not len(state.name) == len(state.position) == len(state.velocity):
            raise SkillError(Code.ARM_FAULT, f"{self._input.topic} must give a position and a velocity for each joint")
        order = [state.name.index(name) for name in self._names]
        positions, velocities = np.take(state.position, order), np.take(state.velocity, order)
        efforts = np.take(state.effort, order) if len(state.effort) == len(state.name) else np.array(np.nan)
        known = np.isfinite(efforts).all() and efforts.any()
        return Joints(to_seconds(state.header.stamp), positions, velocities, efforts if known else None)
