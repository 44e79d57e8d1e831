"""Two fingers, and perhaps an object between them."""

import numpy as np

from perception_core.arm.driver_profile import GripperProfile

_USUAL_FORCE = 40.0


class SimulatedGripper:
    def __init__(self, profile: GripperProfile, object_width: float = 0.0, holding: bool = False) -> None:
        self.profile, self.object_width = profile, object_width
        self.width = self._goal = object_width if holding else profile.widths[-1]
        self._window: tuple[float, float] | None = None
        self.moving, self.succeeded = False, True
        self.force = _USUAL_FORCE

    @property
    def stalled(self) -> bool:
        return self.width > self._goal + 0.001

    def move(self, width: float) -> None:
        """As on a Robotiq, a stall counts as success."""
        self._goal, self._window, self.moving = width, None, True

    def grasp(self, width: float, inner: float, outer: float, force: float = _USUAL_FORCE) -> None:
        """As a Franka Hand: close until blocked, and let go again unless the width is within the window."""
        self._goal, self._window, self.moving = 0.0, (width - inner, width + outer), True
        self.force = force

    def command(self, position: float) -> None:
        """A GripperCommand. Franka's driver turns one that closes into a grasp with a window of 5 mm each way."""
        width = self.profile.width_at(position)
        if self.profile.needs_width and width < self.width:
            self.grasp(width, 0.005, 0.005)
        else:
            self.move(width)

    def stop(self) -> None:
        self.moving = False

    def advance(self, seconds: float) -> None:
        if not self.moving:
            return
        if self._close_in(self.profile.speed * abs(seconds)):
            self.moving = False
            self.succeeded = self._window is None or self._window[0] <= self.width <= self._window[1]
            if not self.succeeded:
                self._let_go(min(self.width + 0.002, self.profile.widths[-1]))

    def _close_in(self, step: float) -> bool:
        """Move towards the goal, and return whether the fingers have arrived or stalled."""
        end = max(self._goal, min(self.object_width, self.width))
        self.width = float(np.clip(end, self.width - step, self.width + step))
        return self.width == end

    def _let_go(self, width: float) -> None:
        self.width = width
