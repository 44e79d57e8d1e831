"""Water leaving a tilted cylinder, falling, and landing in a cup or beside it."""

import heapq

import numpy as np

from perception_core.geometry import Floats, lean
from perception_core.liquid.pouring.source import Source

_GRAVITY = 9.81
_DISCHARGE_COEFFICIENT = 0.62
_RIM_ANGLES = (np.arange(180) + 0.5) * np.pi / 180
_HEAD_SHARES = np.linspace(0, 1, 32) ** 2


def outflow(source: Source, tilt: float, volume: float) -> tuple[float, float]:
    """The flow (m^3/s) over the rim, taken as a sharp-crested weir, and the surface's height above the lip."""
    if volume <= source.volume(tilt):
        return 0.0, 0.0
    heads = 2 * source.radius * np.sin(min(tilt, np.pi / 2)) * _HEAD_SHARES
    head = float(np.interp(volume, source.volume(tilt, heads), heads))
    depths = np.maximum(head - source.radius * (1 - np.cos(_RIM_ANGLES)) * np.sin(tilt), 0)
    widths = source.radius * np.hypot(np.cos(_RIM_ANGLES), np.sin(_RIM_ANGLES) * np.cos(tilt)) * 2 * np.pi / 180
    return float(2 / 3 * _DISCHARGE_COEFFICIENT * np.sqrt(2 * _GRAVITY) * (depths**1.5 @ widths)), head


class Water:
    """Volumes in m^3. Their sum over the source, the air, the cup and the table never changes."""

    def __init__(self, source: Source, in_source: float, rim_centre: Floats, rim_radius: float, in_cup: float) -> None:
        self._source, self._rim_centre, self._rim_radius = source, rim_centre, rim_radius
        self.in_source, self.in_cup, self.spilled = in_source, in_cup, 0.0
        self.arriving = 0.0
        """The flow that lands in the cup now."""
        self.readiness = 1.0
        """How fast this lip pours, against a sharp-crested weir."""
        self.cling = 0.0
        """Surface tension: the head that it takes to start a stream, which breaks off again at a third of it."""
        self._time, self._running = 0.0, False
        self._falling: list[tuple[float, float, bool]] = []

    @property
    def in_air(self) -> float:
        return sum(volume for _, volume, _ in self._falling)

    def advance(self, seconds: float, base_T_lip: Floats, surface_depth: float, capacity: float) -> None:
        """`surface_depth` is how far below its rim the cup's water stands; beyond `capacity` it overflows."""
        self._time += seconds
        flow, head = outflow(self._source, lean(base_T_lip), self.in_source)
        self._running = head > (self.cling / 3 if self._running else self.cling)
        if (volume := min(self._running * self.readiness * flow * seconds, self.in_source)) > 0:
            self.in_source -= volume
            self._release(volume, head, base_T_lip, surface_depth)
        landed = 0.0
        while self._falling and self._falling[0][0] <= self._time:
            _, volume, hits_cup = heapq.heappop(self._falling)
            landed += volume * hits_cup
            self.spilled += volume * (not hits_cup)
        self.spilled += max(0.0, self.in_cup + landed - capacity)
        self.in_cup = min(self.in_cup + landed, capacity)
        # Parcels land unevenly across steps; a stream is smooth. A trickle breaks up and leaves none.
        self.arriving += (landed / seconds - self.arriving) * min(1.0, seconds / 0.05)
        self.arriving *= self.arriving > 1e-8

    def _release(self, volume: float, head: float, base_T_lip: Floats, surface_depth: float) -> None:
        axis = base_T_lip[:3, 2]
        heading = np.append(axis[:2], 0) / np.hypot(*axis[:2])
        # The water leaves at the rim's lowest point, which is the lip only if the tilt is towards it.
        downhill = heading * axis[2] - (0, 0, np.hypot(*axis[:2]))
        spout = base_T_lip[:3, 3] + self._source.radius * (downhill - base_T_lip[:3, 0])
        drop = spout[2] - self._rim_centre[2]
        to_rim, to_surface = np.sqrt(2 * np.maximum([drop, drop + surface_depth], 0) / _GRAVITY)
        at_rim = spout + heading * np.sqrt(2 / 3 * _GRAVITY * head) * _DISCHARGE_COEFFICIENT * to_rim
        hits_cup = bool(drop > 0 and np.hypot(*(at_rim - self._rim_centre)[:2]) < self._rim_radius)
        heapq.heappush(self._falling, (self._time + to_surface, volume, hits_cup))
