"""How fast to tilt, and when to stop. Volumes are millilitres."""

from collections import deque

import numpy as np

from perception_core.arm.timing import LEAD
from perception_core.liquid.pouring.tilt import Tilter
from perception_core.liquid.pouring.watch import LevelWatch
from perception_core.liquid.pouring.weir import CupSize, FlowEstimate, Vessel

_TIPPING_RANGE = (5.0, 33.0)
"""How fast the source's capacity may shrink, in a second. Water cannot leave faster, whatever the source holds."""
_RISE_RANGE = (0.008, 0.08)
_APPROACH_SECONDS = 1.6
_RESPONSE_SECONDS = 0.5
_FALL_SECONDS = 0.2
_FIRST_RISE = 0.015
_FALSE_START_SECONDS = 1.2
_ROOM_SHARE = 0.5
"""Of the room left in the cup, how much may stand above the lip. That is what drains if the arm is stopped dead."""
_STEP = 0.04
_PAUSE_MARGIN = 0.03


class FlowControl:
    def __init__(self, vessel: Vessel, tilter: Tilter, watch: LevelWatch, cup: CupSize) -> None:
        self._vessel, self._tilter, self._watch, self._cup = vessel, tilter, watch, cup
        self._start_level, self._tipping = watch.level(), _TIPPING_RANGE[1]
        self._tilts: deque[tuple[float, float]] = deque(maxlen=200)
        self._estimate: FlowEstimate | None = None
        # The estimate is for the moment when the water that the newest frame shows had just left the lip.
        self._estimated_at = self._first_rise_at = -np.inf

    def observe(self, now: float, tilt: float) -> None:
        """At every tick, with the measured tilt."""
        self._tilts.append((now, tilt))
        taken, fill = self._watch.newest()
        if (moment := taken - _FALL_SECONDS) <= self._estimated_at:
            return
        if (estimate := self._estimate) is not None:
            for following, seconds in self._past(self._estimated_at, moment):
                estimate.advance(following, seconds)
            if estimate.excess > 0:
                estimate.see_running(fill, self._watch.noise())
            unmoved = self._watch.level() < self._start_level + _FIRST_RISE / 2
            if unmoved and now > self._first_rise_at + _FALSE_START_SECONDS:
                self._estimate = None
        elif (level := self._watch.lately()) > self._start_level + _FIRST_RISE:
            risen, tilt = min(level - self._start_level, 3 * _FIRST_RISE), self._tilt_at(moment)
            self._estimate = FlowEstimate(self._vessel, tilt, self._tipping, level, risen, self._cup)
            self._first_rise_at = now
        self._estimated_at = moment

    def settled(self, level: float) -> None:
        if self._estimate is not None:
            self._estimate.see_still(level)

    def tilt_rate(self, now: float, aim: float) -> float:
        """Radians per second, either way."""
        tilt = self._tilter.tilt(now + LEAD)
        if (estimate := self._estimate) is None:
            # The first water is seen late, and by then more is on its way. So with little to add, search slowly.
            to_add, room = (
                (aim - self._start_level) * self._cup.millilitres,
                (1 - self._start_level) * self._cup.at_least,
            )
            self._tipping = tipping = float(np.clip(min(0.5 * to_add, 0.3 * room), *_TIPPING_RANGE))
        else:
            excess, fill = estimate.foresee(self._until_a_command_acts(now))
            flow = min(estimate.cup * np.clip((aim - fill) / _APPROACH_SECONDS, *_RISE_RANGE), _TIPPING_RANGE[1])
            wanted = min(estimate.excess_for(tilt, flow), _ROOM_SHARE * estimate.room)
            tipping = min(estimate.flow(tilt, excess) + (wanted - excess) / _RESPONSE_SECONDS, _TIPPING_RANGE[1])
        return tipping / self._vessel.ml_per_radian(tilt)

    def pause_tilt(self, now: float) -> float:
        """A tilt that lifts the lip well clear of the water."""
        tilt = self._tilter.tilt(now + LEAD)
        excess = max(self._estimate.excess, 0) if self._estimate else 0
        return max(self._vessel.tilt_holding(self._vessel.capacity(tilt) + 2 * excess + 10) - _PAUSE_MARGIN, 0.0)

    def final_fill(self, now: float) -> float:
        """Where the level will end if the source is sent to its pause now: with what is in the air and still runs."""
        if self._estimate is None:
            return self._start_level
        back = self._tilter.retreat(now, self.pause_tilt(now), _STEP) + self._sag()
        return self._estimate.foresee([*self._until_a_command_acts(now), *((tilt, _STEP) for tilt in back)])[1]

    def _until_a_command_acts(self, now: float) -> list[tuple[float, float]]:
        ahead = [(self._tilter.tilt(now + share * LEAD) + self._sag(), LEAD / 2) for share in (0.5, 1)]
        return [*self._past(self._estimated_at, now), *ahead]

    def _sag(self) -> float:
        """How far the measured tilt is from the commanded."""
        time, tilt = self._tilts[-1]
        return tilt - self._tilter.tilt(time)

    def _past(self, begin: float, end: float) -> list[tuple[float, float]]:
        times = np.linspace(begin, end, 2 + int(max(end - begin, 0) / _STEP))
        tilts = np.interp(times[1:], *np.transpose(self._tilts))
        return [(tilt, max(times[1] - times[0], 0)) for tilt in tilts.tolist()]

    def _tilt_at(self, time: float) -> float:
        return float(np.interp(time, *np.transpose(self._tilts)))
