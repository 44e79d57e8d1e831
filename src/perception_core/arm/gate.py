"""The safety gate. Every trajectory passes it on its way to a driver, under either runner."""

from dataclasses import dataclass, replace

import numpy as np

from perception_core.arm.collision.model import CollisionModel
from perception_core.arm.profile import Arm
from perception_core.arm.trajectory import Joints, Trajectory
from perception_core.geometry import Floats
from perception_core.outcome import Code, SkillError

_SAMPLE_PERIOD = 0.005
_SAMPLES_PER_PIECE = 9
_LONGEST_DURATION = 300.0
_ROUNDING_RESIDUE = 1e-5
_LARGEST_START_GAP = 0.05
# A quintic that makes up a distance d and a velocity v in time t peaks below these multiples of d / t^2 and v / t.
_PEAK_FOR_DISTANCE, _PEAK_FOR_VELOCITY = 5.78, 3.95


@dataclass(frozen=True)
class SafetyGate:
    model: CollisionModel

    @property
    def arm(self) -> Arm:
        return self.model.arm

    def admit(self, trajectory: Trajectory, measured: Joints, now: float) -> Trajectory:
        """Return the trajectory to send, or raise SkillError. The curve between the points is checked too."""
        trajectory = self._well_formed(trajectory)
        self._check_start(trajectory, measured, now)
        spline = trajectory.spline()
        within_pieces = np.linspace(trajectory.times[:-1], trajectory.times[1:], _SAMPLES_PER_PIECE).ravel()
        times = np.union1d(within_pieces, np.arange(0, trajectory.duration, _SAMPLE_PERIOD))
        chain, positions = self.arm.chain, spline(times)
        self._refuse_excess(np.maximum(chain.lower - positions, positions - chain.upper), "range")
        for order, quantity in enumerate(("velocity", "acceleration", "jerk"), 1):
            self._refuse_excess(np.abs(spline(times, order)) - self.arm.limits[order - 1], f"{quantity} limit")
        velocities = spline(times, 1)
        self._refuse_excess(np.abs(velocities) - self.arm.top_speed(positions, velocities), "speed limit near its stop")
        if overlap := self.model.overlap(positions):
            raise _unsafe(overlap)
        return trajectory

    def _well_formed(self, trajectory: Trajectory) -> Trajectory:
        times, shape = trajectory.times, (len(trajectory.times), len(self.arm.chain.names))
        columns = (trajectory.positions, trajectory.velocities, trajectory.accelerations)
        if len(times) < 2 or any(column.shape != shape for column in columns):
            raise _unsafe(f"it needs two or more points for {shape[1]} joints")
        if not all(np.isfinite(column).all() for column in (times, *columns)):
            raise _unsafe("it holds NaN or infinity")
        if times[0] != 0 or np.diff(times).min() < 1e-6 or trajectory.duration > _LONGEST_DURATION:
            raise _unsafe(f"its times must rise from 0 to at most {_LONGEST_DURATION:g} s")
        velocities, accelerations = trajectory.velocities.copy(), trajectory.accelerations.copy()
        if np.abs([velocities[-1], accelerations[-1]]).max() > _ROUNDING_RESIDUE:
            raise _unsafe("it does not end at rest")
        # Jazzy's controller rejects a last velocity above 1.2e-7.
        velocities[-1] = accelerations[-1] = 0
        return replace(trajectory, velocities=velocities, accelerations=accelerations)

    def _check_start(self, trajectory: Trajectory, measured: Joints, now: float) -> None:
        """The controller joins the measured state to the first point sent, however hard that makes it pull."""
        expected = measured.positions + measured.velocities * (now - measured.time)
        gap = np.abs(self.arm.chain.difference(trajectory.positions[0], expected))
        slip, seconds = np.abs(trajectory.velocities[0] - measured.velocities), trajectory.times[1]
        pull = (_PEAK_FOR_DISTANCE * gap / seconds + _PEAK_FOR_VELOCITY * slip) / seconds
        load = np.maximum(pull / self.arm.profile.max_acceleration, gap / _LARGEST_START_GAP)
        if not load[joint := int(load.argmax())] <= 1:
            name = self.arm.chain.names[joint]
            raise _unsafe(f"it starts {gap[joint]:.3f} and {slip[joint]:.2f}/s from where {name} is measured")

    def _refuse_excess(self, excess: Floats, limit: str) -> None:
        worst = excess.max(axis=0)
        if worst[joint := int(worst.argmax())] > 0:
            raise _unsafe(f"{self.arm.chain.names[joint]} would pass its {limit} by {worst[joint]:.3g}")


def _unsafe(reason: str) -> SkillError:
    return SkillError(Code.UNSAFE_MOTION, f"the motion was refused: {reason}")
