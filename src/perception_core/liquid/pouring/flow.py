"""How fast to tilt, and when to stop. Neither the water in the source nor the cup's size is known."""

from typing import NamedTuple

import numpy as np

from perception_core.arm.timing import LEAD
from perception_core.liquid.pouring.source import MAX_TILT, Source
from perception_core.liquid.pouring.tilt import Tilter
from perception_core.outcome import Code, SkillError

# Turns a rise in fill into a volume. It only sets the loop's gain, which suits cups of a third to twice this.
_TYPICAL_CUP = 300e-6
_GAIN = 0.7
# Fill per second: steady while the target is far, then slowing as if to arrive in _APPROACH_SECONDS.
_RISE_RANGE = (0.02, 0.065)
_APPROACH_SECONDS = 2.5
_FALL_SECONDS = 0.17
# Taking this much off the tilt lifts the lip above the water; on the way there, the flow fades.
_CUT_OFF_ANGLE = 0.05
_FADING_SHARE = 0.7
_NOTICEABLE_RISE = 0.02
_UNSEEN_VOLUMES = (20e-6, 90e-6)
_DRAIN_SECONDS = 3.0


class _Mark(NamedTuple):
    """The source's least capacity by the time that the cup was seen to reach a level."""

    level: float
    capacity: float


class FlowControl:
    """Tilts so that the source's capacity shrinks at a chosen rate.

    Water cannot leave faster than that, so the search for the pouring angle is safe whatever the source holds.
    """

    def __init__(self, source: Source, tilter: Tilter, start_level: float, target: float) -> None:
        self._tilter, self._target = tilter, target
        self._tilts = np.linspace(0, MAX_TILT, 91)
        self._capacities = np.array([source.volume(tilt) for tilt in self._tilts])
        self._volume_per_radian = np.maximum(-np.gradient(self._capacities, self._tilts), 1e-7)
        self._start_level, self._deepest_tilt = start_level, 0.0
        self._first_mark: _Mark | None = None
        self._last_mark: _Mark | None = None
        self._last_progress = -np.inf

    def tilt_rate(self, now: float, fill: float, rise: float) -> float | None:
        """Radians per second, or None when what is on its way will reach the target. `rise` is fill per second."""
        still_flowing = LEAD + _FALL_SECONDS + _FADING_SHARE * self._tilter.time_to_retreat(now, _CUT_OFF_ANGLE)
        remaining = self._target - fill - rise * still_flowing
        if remaining <= 0:
            return None
        tilt = self._tilter.tilt(now)
        wanted = np.clip(remaining / _APPROACH_SECONDS, *_RISE_RANGE)
        shrinking = _TYPICAL_CUP * (wanted + _GAIN * (wanted - rise))
        return float(shrinking / np.interp(tilt, self._tilts, self._volume_per_radian))

    def check_progress(self, now: float, level: float) -> None:
        """Raise SkillError if the water that leaves the source is not seen to arrive. `level` must be smoothed."""
        tilt = self._tilter.tilt(now)
        self._deepest_tilt = max(self._deepest_tilt, tilt)
        here = _Mark(level, float(np.interp(self._deepest_tilt, self._tilts, self._capacities)))
        if level > (self._last_mark.level if self._last_mark else self._start_level) + _NOTICEABLE_RISE:
            self._first_mark, self._last_mark, self._last_progress = self._first_mark or here, here, now
        elif self._first_mark is self._last_mark and level < self._start_level + _NOTICEABLE_RISE / 4:
            self._first_mark = self._last_mark = None  # That one rise was a misreading.
        if tilt < MAX_TILT - 0.01:
            self._last_progress = now
        first, last = self._first_mark, self._last_mark
        if first and last and last.capacity - here.capacity > _unseen_allowance(first, last):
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


def _unseen_allowance(first: _Mark, last: _Mark) -> float:
    """How much may be tipped with no rise seen: well under the room left in the cup, whose size the marks tell."""
    risen = last.level - first.level
    cup = (first.capacity - last.capacity) / risen if risen > 5 * _NOTICEABLE_RISE else _TYPICAL_CUP
    return float(np.clip(0.5 * (1 - last.level) * cup, *_UNSEEN_VOLUMES))
