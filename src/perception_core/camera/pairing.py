"""Which colour picture goes with which depth picture."""

import math
from collections import deque
from statistics import median
from typing import Generic, NamedTuple, TypeVar

MAX_LAG = 0.4
"""Seconds between the arrivals of a pair. Beyond it, equal stamps more likely mean two clocks than one moment."""
MAX_WAITING = 32
# Free-running streams are up to half a period apart, and a neighbour of a lost frame is a whole one away.
_TOLERANCE_PERIODS, _MIN_TOLERANCE, _MAX_TOLERANCE = 2 / 3, 0.02, 0.125
_SHORTEST_PERIOD = 1 / 120
_RECENT = 9

Item = TypeVar("Item")


class _Entry(NamedTuple, Generic[Item]):
    stamp: float
    arrival: float
    item: Item


class _Stream(Generic[Item]):
    def __init__(self) -> None:
        self.waiting: deque[_Entry[Item]] = deque(maxlen=MAX_WAITING)
        self.intervals: deque[float] = deque(maxlen=_RECENT)
        self.latencies: deque[float] = deque(maxlen=_RECENT)
        self.newest = -math.inf
        self.since_pair = 0

    def period(self, unknown: float) -> float:
        return median(self.intervals) if self.intervals else unknown


class Pairer(Generic[Item]):
    """Pairs the items that are each other's nearest by stamp, so the slower stream sets the rate.

    Times are in seconds. Arrivals are on any one clock, such as a bag's log time.
    """

    def __init__(self) -> None:
        self._color, self._depth = _Stream[Item](), _Stream[Item]()

    def add(self, item: Item, stamp: float, arrival: float, is_color: bool) -> None:
        if stamp < (self._color if is_color else self._depth).newest:  # The clock has been reset.
            self._color, self._depth = _Stream(), _Stream()
        stream = self._color if is_color else self._depth
        if 0 < stamp - stream.newest < math.inf:
            stream.intervals.append(stamp - stream.newest)
        stream.newest, stream.since_pair = stamp, stream.since_pair + 1
        stream.latencies.append(arrival - stamp)
        stream.waiting.append(_Entry(stamp, arrival, item))

    def take(self, now: float) -> list[tuple[Item, Item]]:
        """The (colour, depth) pairs that no item still to come could better. At the end, `now` is infinite."""
        colors, depths, pairs = self._color.waiting, self._depth.waiting, []
        while colors and depths:
            color, depth = colors[0], depths[0]
            early, late = (self._color, depth) if color.stamp <= depth.stamp else (self._depth, color)
            gap, has_next = abs(depth.stamp - color.stamp), len(early.waiting) > 1
            if abs(color.arrival - depth.arrival) > MAX_LAG:
                (colors if color.arrival < depth.arrival else depths).popleft()
            elif gap > _MAX_TOLERANCE or (has_next and abs(early.waiting[1].stamp - late.stamp) <= gap):
                early.waiting.popleft()
            elif not (has_next or gap <= early.period(_SHORTEST_PERIOD) / 2 or now - late.arrival > MAX_LAG):
                break
            elif gap > self._tolerance():
                early.waiting.popleft()
            else:
                pairs.append((colors.popleft().item, depths.popleft().item))
                self._color.since_pair = self._depth.since_pair = 0
        return pairs

    def offset(self, after: int = 5) -> float | None:
        """Depth's stamps minus colour's, once `after` items of each stream have come without a pair; else None."""
        color, depth = self._color, self._depth
        if min(color.since_pair, depth.since_pair) < after:
            return None
        by_arrival = median(color.latencies) - median(depth.latencies)
        # A converted bag's log times are its stamps, and say nothing more.
        return by_arrival if abs(by_arrival) > _MIN_TOLERANCE else depth.newest - color.newest

    def _tolerance(self) -> float:
        period = min(self._color.period(math.inf), self._depth.period(math.inf))
        return min(max(_TOLERANCE_PERIODS * period, _MIN_TOLERANCE), _MAX_TOLERANCE)
