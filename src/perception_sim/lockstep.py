"""A pour scene as a world for the lock-step runner."""

from collections import deque
from collections.abc import Callable

from perception_core.liquid.pouring.watch import LevelSample
from perception_sim.pouring import PourScene

FRAME_PERIOD = 1 / 30
CAMERA_LATENCY = 0.06


class PourWorld:
    """`look` takes a frame of the scene and measures it. Each measurement arrives a camera's latency later."""

    def __init__(self, scene: PourScene, look: Callable[[PourScene], LevelSample | None]) -> None:
        self.scene, self._look = scene, look
        self._on_the_way: deque[tuple[float, LevelSample | None]] = deque()
        self._newest: LevelSample | None = None
        self._next_frame = 0.0

    @property
    def time(self) -> float:
        return self.scene.arm.time

    def percept(self) -> LevelSample | None:
        while self._on_the_way and self._on_the_way[0][0] <= self.time:
            self._newest = self._on_the_way.popleft()[1] or self._newest
        return self._newest

    def advance(self, seconds: float) -> None:
        self.scene.advance(seconds)
        if self.time >= self._next_frame:
            self._next_frame += FRAME_PERIOD
            self._on_the_way.append((self.time + CAMERA_LATENCY, self._look(self.scene)))
