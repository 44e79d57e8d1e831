"""An estimate of the water that is leaving the source, from its tilt and the cup's level. Volumes are millilitres.

Water above the lip, the `excess`, runs over the rim at a rate that grows with its square. How much the source holds,
how readily it pours and how large the cup is are all unknown, so an extended Kalman filter learns them as it pours.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from perception_core.liquid.pouring.source import MAX_TILT, Source

_EXCESS, _FILL, _LOG_FILL_PER_ML, _LOG_READINESS, _BIAS = range(5)
_TILTS = np.linspace(0, MAX_TILT, 721)
_TYPICAL_HEAD = 0.004
_WEIR = 2.0
"""Over a round rim the flow is about this, times the head squared, times the root of the diameter over sin(tilt)."""
_BIAS_SPREAD, _BIAS_REACH = 0.005, 0.06
"""A stream and ripples shift the reading by about this much, and by another amount once the level has risen so far."""
_SHALLOW = 0.12
_OUTLIER = 2.0


class CupSize(NamedTuple):
    millilitres: float
    doubt: float
    """The standard deviation of their logarithm."""

    @property
    def at_least(self) -> float:
        return self.millilitres * math.exp(-2 * self.doubt)


class Vessel:
    """A source's tables, by tilt."""

    def __init__(self, source: Source) -> None:
        self._capacities = 1e6 * np.array([source.volume(tilt) for tilt in _TILTS])
        self._slopes = np.maximum(-np.gradient(self._capacities, _TILTS), 0.1)
        # Nearly upright, a head would pass the far rim too.
        tilts = np.maximum(_TILTS[::8], 0.15)
        areas = np.array([np.diff(source.volume(tilt, np.array([0, _TYPICAL_HEAD])))[0] for tilt in tilts])
        readiness = 1e-6 * _WEIR * np.sqrt(2 * source.radius / np.sin(tilts)) / (areas / _TYPICAL_HEAD) ** 2
        self._readiness = np.interp(_TILTS, _TILTS[::8], readiness)

    def capacity(self, tilt: float) -> float:
        return float(np.interp(tilt, _TILTS, self._capacities))

    def tilt_holding(self, capacity: float) -> float:
        return float(np.interp(capacity, self._capacities[::-1], _TILTS[::-1]))

    def ml_per_radian(self, tilt: float) -> float:
        return float(np.interp(tilt, _TILTS, self._slopes))

    def readiness(self, tilt: float) -> float:
        """The flow over the square of the excess."""
        return float(np.interp(tilt, _TILTS, self._readiness))


class FlowEstimate:
    """Its `fill` counts all that has left the source, also what is still in the air."""

    def __init__(self, vessel: Vessel, tilt: float, tipping: float, fill: float, risen: float, cup: CupSize) -> None:
        """For the moment when the level is first seen to have `risen`, under a steady `tipping` in ml a second."""
        self._vessel, self.tilt = vessel, tilt
        poured = risen * cup.millilitres
        seconds = (3 * poured / (vessel.readiness(tilt) * tipping**2)) ** (1 / 3)
        excess = min(max(tipping * seconds - poured, 5.0), math.sqrt(tipping / vessel.readiness(tilt)))
        self._state = np.array([excess, fill, -math.log(cup.millilitres), 0, 0])
        self._covariance = np.diag(np.square([0.3 * excess, 0.015, cup.doubt, 0.4, _BIAS_SPREAD]))

    @property
    def fill(self) -> float:
        return float(self._state[_FILL])

    @property
    def excess(self) -> float:
        return float(self._state[_EXCESS])

    @property
    def cup(self) -> float:
        """The cup's size, were it everywhere as wide as at the surface."""
        return math.exp(-self._state[_LOG_FILL_PER_ML])

    @property
    def room(self) -> float:
        """What the cup can surely still take."""
        doubt = math.sqrt(self._covariance[_LOG_FILL_PER_ML, _LOG_FILL_PER_ML])
        return max(1 - self.fill, 0.05) * CupSize(self.cup, doubt).at_least

    def flow(self, tilt: float, excess: float) -> float:
        return self._readiness(tilt) * max(excess, 0.0) ** 2

    def excess_for(self, tilt: float, flow: float) -> float:
        return math.sqrt(flow / self._readiness(tilt))

    def advance(self, tilt: float, seconds: float) -> None:
        excess = self.excess
        tipped, poured = self._step(self.tilt, tilt, excess, seconds)
        rise, growth = poured / self.cup, 2 * poured / max(excess + tipped / 2, 1e-3)
        kept = math.exp(-rise / _BIAS_REACH)
        slopes = np.eye(5)
        slopes[_EXCESS, [_EXCESS, _LOG_READINESS]] = 1 - growth, -poured
        slopes[_FILL, [_EXCESS, _LOG_FILL_PER_ML, _LOG_READINESS]] = growth / self.cup, rise, rise
        slopes[_BIAS, _BIAS] = kept
        drift = [0.3 * seconds + 0.05 * abs(tipped) * (excess > 0), 3e-7 * seconds, 0.06 * rise, 0.1 * rise, 0]
        drift[_BIAS] = _BIAS_SPREAD**2 * (1 - kept**2)
        self._covariance = slopes @ self._covariance @ slopes.T + np.diag(drift)
        self._state += [tipped - poured, rise, 0, 0, (kept - 1) * self._state[_BIAS]]
        self.tilt = tilt

    def see_running(self, fill: float, noise: float) -> None:
        """One frame's reading. A first shallow layer is hard to read under a stream."""
        spread = max(noise, 0.004) + 0.25 * max(_SHALLOW - self.fill, 0)
        self._correct(np.array([0, 1, 0, 0, 1]), fill, 2 * spread)

    def see_still(self, fill: float) -> None:
        """The mean of many frames, with nothing running."""
        self._correct(np.array([0, 1, 0, 0, 0]), fill, 0.001)
        self._state[_FILL] = fill

    def foresee(self, tilts: Iterable[tuple[float, float]]) -> tuple[float, float]:
        """The excess and the fill after these steps, each a tilt and the seconds that it takes to get there."""
        tilt, excess, fill, cup = self.tilt, self.excess, self.fill, self.cup
        for following, seconds in tilts:
            tipped, poured = self._step(tilt, following, excess, seconds)
            tilt, excess, fill = following, excess + tipped - poured, fill + poured / cup
        return excess, fill

    def _readiness(self, tilt: float) -> float:
        return self._vessel.readiness(tilt) * math.exp(self._state[_LOG_READINESS])

    def _step(self, tilt: float, following: float, excess: float, seconds: float) -> tuple[float, float]:
        tipped = self._vessel.capacity(tilt) - self._vessel.capacity(following)
        midway = max(excess + tipped / 2, 0.0)
        return tipped, min(self.flow(tilt, midway) * seconds, midway / 2)

    def _correct(self, row: np.ndarray, reading: float, noise: float) -> None:
        surprise, leverage = reading - row @ self._state, self._covariance @ row
        variance = row @ leverage + noise**2
        # A wild reading pulls less than a plausible one.
        variance *= max(1.0, abs(surprise) / (_OUTLIER * math.sqrt(variance))) ** 1.5
        self._state += leverage * surprise / variance
        self._covariance -= np.outer(leverage, leverage) / variance
        self._state[_LOG_FILL_PER_ML] = np.clip(self._state[_LOG_FILL_PER_ML], -math.log(2000), -math.log(30))
        self._state[_LOG_READINESS] = np.clip(self._state[_LOG_READINESS], -1.2, 1.2)
