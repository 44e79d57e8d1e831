"""What the pour knows of the cup: the recent levels, and whether they can be trusted."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from perception_core.camera.region import Box
from perception_core.liquid.confidence import TRUSTED
from perception_core.outcome import Code, SkillError

MAX_AGE = 0.6
_WINDOW = 0.9
_FEWEST_SAMPLES = 3
_LARGEST_SHIFT = 0.25


@dataclass(frozen=True)
class LevelSample:
    time: float
    """When the frame was taken."""
    fill: float | None
    confidence: float
    cup_box: Box | None
    repeated: bool = False
    """The frame has the pixels of the one before. Sensors have noise, so the camera is frozen."""


class LevelWatch:
    def __init__(self) -> None:
        self._samples: deque[tuple[float, float, float, float]] = deque()
        self._newest: LevelSample | None = None
        self._last_frame = -np.inf
        self._anchor: tuple[Box, float, float] | None = None

    def add(self, sample: LevelSample | None) -> None:
        if sample is None or (self._newest is not None and sample.time == self._newest.time):
            return
        self._newest = sample
        if sample.repeated:
            return
        self._last_frame = sample.time
        box, fill = sample.cup_box, sample.fill
        if box is not None and fill is not None and np.isfinite(fill) and sample.confidence >= TRUSTED:
            self._samples.append((sample.time, fill, (box.x0 + box.x1) / 2, box.y1))
            self._box = box
            while len(self._samples) > _FEWEST_SAMPLES and self._samples[0][0] < sample.time - _WINDOW:
                self._samples.popleft()

    def problem(self, now: float) -> SkillError | None:
        """Why water may not be poured on what is known now, if there is a reason."""
        if self._newest is None:
            return SkillError(Code.CAMERA_LOST, "no level has arrived; see the liquid monitor's diagnostics")
        if abs(age := now - self._newest.time) > MAX_AGE:
            return SkillError(Code.CAMERA_LOST, f"the newest level is {age:.1f} s old; check the camera and the clocks")
        if now - self._last_frame > MAX_AGE:
            return SkillError(Code.CAMERA_LOST, "the camera is frozen: it repeats one picture")
        if len(self._samples) < _FEWEST_SAMPLES or now - self._samples[-1][0] > MAX_AGE:
            return SkillError(Code.NO_CUP, "the camera shows no cup whose level is clear; look at the overlay")
        if self._anchor is not None:
            box, *place = self._anchor
            if np.hypot(*(self._place() - place)) > _LARGEST_SHIFT * box.width:
                return SkillError(Code.CUP_MOVED, "the cup has moved in the picture since the pour began")
        return None

    def anchor(self) -> None:
        """From now on, the cup must stay where it is."""
        x, y = self._place()
        self._anchor = (self._box, x, y)

    def level(self) -> float:
        """The fill of still water."""
        return float(np.median([sample[1] for sample in self._samples]))

    def trend(self, now: float) -> tuple[float, float]:
        """The fill at `now` and its rise per second. A Theil-Sen line, so a few wrong frames do not move it."""
        times, fills = np.array(self._samples).T[:2]
        earlier, later = np.triu_indices(len(times), max(1, len(times) // 3))
        rate = max(0.0, float(np.median((fills[later] - fills[earlier]) / (times[later] - times[earlier]))))
        return float(np.median(fills + rate * (now - times))), rate

    def _place(self) -> np.ndarray:
        return np.asarray(np.median(np.array(self._samples)[-2 * _FEWEST_SAMPLES - 1 :, 2:], axis=0))
