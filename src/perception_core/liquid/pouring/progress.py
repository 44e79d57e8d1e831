"""Whether the water that leaves the source is seen to arrive. It rests on the source's shape alone, not on the flow."""

from typing import NamedTuple

import numpy as np

from perception_core.liquid.pouring.source import MAX_TILT
from perception_core.liquid.pouring.weir import Vessel
from perception_core.outcome import Code, SkillError

_NOTICEABLE_RISE, _LEAST_FIRST_RISE = 0.02, 0.008
_UNSEEN_MILLILITRES = (12.0, 90.0)
_DRAIN_SECONDS = 3.0


class _Mark(NamedTuple):
    """The source's least capacity by the time that the cup was seen to reach a level."""

    level: float
    capacity: float


class Progress:
    def __init__(self, vessel: Vessel, start_level: float, noise: float, cup: float) -> None:
        """`noise` is the spread of one reading, and `cup` a guess at the cup's millilitres."""
        self._first_rise = min(max(1.5 * noise, _LEAST_FIRST_RISE), _NOTICEABLE_RISE)
        self._vessel, self._start_level, self._cup = vessel, start_level, cup
        self._deepest_tilt = 0.0
        self._first: _Mark | None = None
        self._last: _Mark | None = None
        self._last_progress = -np.inf

    def check(self, now: float, tilt: float, level: float) -> None:
        """Raises SkillError. `level` must be smoothed."""
        self._deepest_tilt = max(self._deepest_tilt, tilt)
        here = _Mark(level, self._vessel.capacity(self._deepest_tilt))
        if level > (self._last.level + _NOTICEABLE_RISE if self._last else self._start_level + self._first_rise):
            self._first, self._last, self._last_progress = self._first or here, here, now
        elif self._first is self._last and level < self._start_level + self._first_rise / 2:
            self._first = self._last = None  # That one rise was a misreading.
        if tilt < MAX_TILT - 0.01:
            self._last_progress = now
        first, last = self._first, self._last
        if first and last and last.capacity - here.capacity > self._allowance(first, last):
            raise SkillError(
                Code.LEVEL_NOT_RISING,
                f"the level stays at {level:.2f} although water is leaving the source; look for a spill or a misread",
            )
        if now > self._last_progress + _DRAIN_SECONDS:
            if last:
                raise SkillError(Code.SOURCE_EMPTY, f"the source ran out with the cup at {level:.2f}")
            raise SkillError(
                Code.LEVEL_NOT_RISING, "the level never rose: the source is empty, or the camera misses the water"
            )

    def _allowance(self, first: _Mark, last: _Mark) -> float:
        """How much may be tipped with no rise seen: well under the room left in the cup, whose size the marks tell."""
        risen = last.level - first.level
        cup = (first.capacity - last.capacity) / risen if risen > 10 * _NOTICEABLE_RISE else self._cup
        return float(np.clip(0.5 * (1 - last.level) * cup, *_UNSEEN_MILLILITRES))
