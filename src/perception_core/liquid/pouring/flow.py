"""How fast to tilt, and when to stop. Neither the water in the source nor the cup's size is known."""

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
_MOST_UNSEEN_VOLUME = 90e-6
_DRAIN_SECONDS = 3.0


class FlowControl:
    """Tilts so that the source's capacity shrinks at a chosen rate.

    Water cannot leave faster than that, so the search for the pouring angle is safe whatever the source holds.
    """

    def __init__(self, source: Source, tilter: Tilter, start_fill: float, target: float) -> None:
        self._tilter, self._target = tilter, target
        self._tilts = np.linspace(0, MAX_TILT, 91)
        self._capacities = np.array([source.volume(tilt) for tilt in self._tilts])
        self._volume_per_radian = np.maximum(-np.gradient(self._capacities, self._tilts), 1e-7)
        self._marked_fill = start_fill
        self._marked_capacity: float | None = None
        self._last_progress = -np.inf

    def tilt_rate(self, now: float, fill: float, rise: float) -> float | None:
        """Radians per second, or None when what is on its way will reach the target. `rise` is fill per second."""
        still_flowing = LEAD + _FALL_SECONDS + _FADING_SHARE * self._tilter.time_to_retreat(now, _CUT_OFF_ANGLE)
        remaining = self._target - fill - rise * still_flowing
        if remaining <= 0:
            return None
        tilt = self._tilter.tilt(now)
        self._check_progress(now, tilt, fill)
        wanted = np.clip(remaining / _APPROACH_SECONDS, *_RISE_RANGE)
        shrinking = _TYPICAL_CUP * (wanted + _GAIN * (wanted - rise))
        return float(shrinking / np.interp(tilt, self._tilts, self._volume_per_radian))

    def _check_progress(self, now: float, tilt: float, fill: float) -> None:
        capacity = float(np.interp(tilt, self._tilts, self._capacities))
        if fill > self._marked_fill + _NOTICEABLE_RISE:
            self._marked_fill, self._marked_capacity, self._last_progress = fill, capacity, now
        if tilt < MAX_TILT - 0.01:
            self._last_progress = now
        started = self._marked_capacity is not None
        if self._marked_capacity is not None and self._marked_capacity - capacity > _MOST_UNSEEN_VOLUME:
            raise SkillError(
                Code.LEVEL_NOT_RISING,
                f"the level stays at {fill:.2f} although water is leaving the source; look for a spill or a misread",
            )
        if now > self._last_progress + _DRAIN_SECONDS:
            if started:
                raise SkillError(Code.SOURCE_EMPTY, f"the source ran out with the cup at {fill:.2f}")
            raise SkillError(
                Code.LEVEL_NOT_RISING, "the level never rose: the source is empty, or the camera watches another cup"
            )
