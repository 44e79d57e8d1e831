"""An arm behind joint_trajectory_controller, as Jazzy's behaves."""

from collections.abc import Sequence
from enum import Enum, auto

import numpy as np
from scipy.interpolate import PPoly

from perception_core.arm.payload import Payload
from perception_core.arm.profile import Arm
from perception_core.arm.trajectory import Joints, hermite_spline
from perception_core.errors import InputError
from perception_core.geometry import Floats

_LATENCY = 0.01
_POSITION_NOISE = 2e-5
_VELOCITY_NOISE = 1e-3
_LAST_VELOCITY_LIMIT = 1.2e-7
_WRENCH_BIAS = np.array([1.4, -0.4, 1.7, 0.1, -0.1, 0.05])
_WRENCH_NOISE = 0.05
_SINGULAR = 0.02


class Mode(Enum):
    READY = auto()
    EMERGENCY_STOP = auto()
    GUIDING = auto()
    REFLEX = auto()


class SimulatedArm:
    """Follows its trajectory exactly, a little late. Past a joint's range, speed or acceleration, it trips."""

    def __init__(self, arm: Arm, start: Floats, rng: np.random.Generator) -> None:
        self.arm, self.chain, self._rng = arm, arm.chain, rng
        self.mode = Mode.READY
        self.stop_pressed = False
        self.contact_force = np.zeros(3)
        """What the surroundings put on the flange."""
        self.payload: Payload | None = None
        """What it has been told that it carries."""
        self.time = 0.0
        self.true_positions = start.copy()
        self._velocities = self._accelerations = np.zeros_like(start)
        self._spline: PPoly | None = None
        self._started = 0.0

    @property
    def desired(self) -> Floats:
        """Where the controller wants the joints."""
        return self.true_positions

    def joints(self) -> Joints:
        return self._measured(self._velocities)

    def _measured(self, velocities: Floats) -> Joints:
        """With sensor noise, and continuous joints wrapped as Kinova's driver reports them."""
        noise = self._rng.standard_normal((2, len(self.true_positions)))
        positions = self.chain.difference(self.true_positions + _POSITION_NOISE * noise[0], np.zeros(1))
        return Joints(self.time, positions, velocities + _VELOCITY_NOISE * noise[1])

    def running(self) -> bool:
        return self._spline is not None

    def reported_wrench(self) -> Floats:
        """As a Franka's: what the robot exerts, with a bias, and all zeros near a singularity."""
        if np.linalg.svd(self.chain.jacobian(self.true_positions), compute_uv=False)[-1] < _SINGULAR:
            return np.zeros(6)
        return _WRENCH_BIAS - np.append(self.contact_force, np.zeros(3)) + _WRENCH_NOISE * self._rng.standard_normal(6)

    def recover(self) -> bool:
        """A trajectory that was not cancelled goes on from here, with a jump: the controller never stopped."""
        if not self.stop_pressed:
            self.mode = Mode.READY
        return self.mode is Mode.READY

    def validate(self, times: Floats, derivatives: Sequence[Floats]) -> None:
        """Raise InputError for what the real controller rejects. Like it, this ignores NaN and joint limits."""
        if not len(times) or not derivatives:
            raise InputError("the trajectory has no points")
        if (np.diff(times) <= 0).any():
            raise InputError("the trajectory's times do not rise strictly")
        if times[-1] < 0:
            raise InputError("the trajectory ends in the past")
        if len(derivatives) > 1 and np.abs(derivatives[1][-1]).max() > _LAST_VELOCITY_LIMIT:
            raise InputError("the trajectory's last velocity is not zero")

    def follow(self, times: Floats, derivatives: Sequence[Floats]) -> None:
        """Replace the motion. `derivatives` holds positions (m, n), then optionally velocities and accelerations."""
        self.validate(times, derivatives)
        times, derivatives = times[times >= 0], [column[times >= 0] for column in derivatives]
        first = derivatives[0][0]
        present = (self.desired, self._velocities, self._accelerations)
        # Only the approach to the first point takes the short way round.
        turns = self.desired + self.chain.difference(first, self.desired) - first
        columns = [derivatives[0] + turns, *derivatives[1:]]
        knots = np.append(0.0, times + _LATENCY)
        self._spline = hermite_spline(knots, [np.vstack(pair) for pair in zip(present, columns, strict=False)])
        self._started = self.time

    def hold(self) -> None:
        """At the measured position."""
        self._track(self.true_positions)
        self._rest()

    def _track(self, positions: Floats) -> None:
        self.true_positions = positions

    def _rest(self) -> None:
        self._spline = None
        self._velocities = self._accelerations = np.zeros_like(self.true_positions)

    def advance(self, seconds: float) -> None:
        self.time += seconds
        if (spline := self._spline) is None:
            return
        elapsed = np.clip(self.time - self._started, 0, spline.x[-1])
        positions, velocities, accelerations = (spline(elapsed, order) for order in range(3))
        allowed = (self.chain.lower <= positions) & (positions <= self.chain.upper)
        allowed &= abs(velocities) <= self.arm.top_speed(positions, velocities)
        allowed &= abs(accelerations) <= self.arm.profile.max_acceleration
        if self.mode is Mode.READY and not allowed.all():
            self.mode = Mode.REFLEX
        if self.mode is Mode.READY:
            self._track(positions)
            self._velocities, self._accelerations = velocities, accelerations
        else:
            self._velocities = self._accelerations = np.zeros_like(positions)
        if elapsed == spline.x[-1]:
            self._rest()
