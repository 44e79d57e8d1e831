"""What the pour knows of the cup: the recent levels, and whether they can be trusted."""

import statistics
from collections import deque
from dataclasses import dataclass

import numpy as np

from perception_core.camera.region import Box
from perception_core.liquid.confidence import TRUSTED
from perception_core.liquid.place import CupPlace
from perception_core.outcome import Code, SkillError

MAX_AGE = 0.6
_WINDOW = 0.9
_FEWEST_SAMPLES = 3
_LARGEST_SHIFT = (0.25, 0.05)
"""Of the cup's width across, and of its height up or down: a cup that slides away hardly moves in the picture."""
_LARGEST_SLIDE = 0.5
"""Of the rim's radius."""
_FEWEST_VOTES = 8


@dataclass(frozen=True)
class LevelSample:
    time: float
    """When the frame was taken."""
    fill: float | None
    confidence: float
    cup_box: Box | None
    repeated: bool = False
    """The frame has the pixels of the one before. Sensors have noise, so the camera is frozen."""
    inner_rows: float | None = None
    """From the rim down to the inner bottom."""
    place: CupPlace | None = None
    """In the arm's base frame."""
    why_unplaced: str = "the camera gives no position"


class LevelWatch:
    def __init__(self) -> None:
        self._samples: deque[tuple[float, float, float, float]] = deque()
        self._places: deque[CupPlace] = deque(maxlen=15)
        self._inner_rows: dict[int, deque[float]] = {}
        self._newest: LevelSample | None = None
        self._last_frame = -np.inf
        self._anchor: tuple[Box, np.ndarray, CupPlace | None] | None = None
        self._moved = False

    def add(self, sample: LevelSample | None) -> None:
        if sample is None or (self._newest is not None and sample.time == self._newest.time):
            return
        self._newest = sample
        if sample.repeated:
            return
        self._last_frame = sample.time
        box, fill = sample.cup_box, sample.fill
        if box is None or fill is None or not np.isfinite(fill) or sample.confidence < TRUSTED:
            return
        self._samples.append((sample.time, self._steadied(fill, sample.inner_rows), (box.x0 + box.x1) / 2, box.y1))
        self._box = box
        if sample.place is not None:
            self._places.append(sample.place)
        while len(self._samples) > _FEWEST_SAMPLES and self._samples[0][0] < sample.time - _WINDOW:
            self._samples.popleft()
        self._moved = self._has_moved()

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
        if self._moved:
            return SkillError(Code.CUP_MOVED, "the cup has moved since the goal began")
        return None

    def anchor(self) -> None:
        """From now on, the cup must stay where it is."""
        self._anchor = self._box, self._position(), self.place()[0]

    def place(self) -> tuple[CupPlace | None, str]:
        """Or else why there is none."""
        if len(self._places) < _FEWEST_SAMPLES:
            return None, self._newest.why_unplaced if self._newest else ""
        centre, radius, height = (np.median(column, axis=0) for column in zip(*self._places, strict=True))
        return CupPlace(centre, float(radius), float(height)), ""

    def newest(self) -> tuple[float, float]:
        """The time and fill of the last trusted frame."""
        return self._samples[-1][:2]

    def level(self) -> float:
        """The fill of still water."""
        return statistics.median(self._fills())

    def lately(self) -> float:
        """Rougher than `level`, and sooner."""
        fills = self._fills()
        return statistics.median(fills[-max(_FEWEST_SAMPLES, len(fills) // 3) :])

    def noise(self) -> float:
        """The spread of one frame's fill."""
        return statistics.median(np.abs(np.diff(self._fills())).tolist())  # type: ignore[no-any-return]

    def trend(self, now: float) -> float:
        """The fill at `now`. A Theil-Sen line, so a few wrong frames do not move it."""
        times, fills = np.array(self._samples).T[:2]
        apart = max(1, len(times) // 2)
        rate = max(0.0, float(np.median((fills[apart:] - fills[:-apart]) / (times[apart:] - times[:-apart]))))
        return float(np.median(fills + rate * (now - times)))

    def _fills(self) -> list[float]:
        return [sample[1] for sample in self._samples]

    def _steadied(self, fill: float, inner_rows: float | None) -> float:
        """The inner bottom is the hardest line to see, and each level shows it differently. All of them vote."""
        if not inner_rows:
            return fill
        self._inner_rows.setdefault(int(10 * fill), deque(maxlen=31)).append(inner_rows)
        votes = [statistics.median(rows) for rows in self._inner_rows.values() if len(rows) >= _FEWEST_VOTES]
        agreed = statistics.median(votes) if len(votes) > 2 else inner_rows
        return max(1 - (1 - fill) * inner_rows / agreed, 0.0) if fill > 0 else 0.0

    def _has_moved(self) -> bool:
        if self._anchor is None:
            return False
        (box, position, first), now = self._anchor, self.place()[0]
        if (np.abs(self._position() - position) > np.multiply(_LARGEST_SHIFT, (box.width, box.height))).any():
            return True
        return bool(
            first and now and np.linalg.norm(now.rim_centre - first.rim_centre) > _LARGEST_SLIDE * first.rim_radius
        )

    def _position(self) -> np.ndarray:
        return np.asarray(np.median(np.array(self._samples)[-2 * _FEWEST_SAMPLES - 1 :, 2:], axis=0))
