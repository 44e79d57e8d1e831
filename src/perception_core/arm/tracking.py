"""Whether a command is being followed. Controllers report success for a blocked arm too, so measurements decide."""

import numpy as np

from perception_core.arm.chain import Chain
from perception_core.arm.driver import Driver
from perception_core.arm.driver_profile import GripperProfile
from perception_core.arm.gripper import Grip
from perception_core.arm.trajectory import Joints, Trajectory
from perception_core.geometry import Floats
from perception_core.outcome import Code, SkillError

_ARRIVAL_TOLERANCE = 0.02
_PATH_TOLERANCE = 0.1
_LAGS = np.linspace(0, 0.3, 7)
"""How late the controller may have started."""
_GRACE_SECONDS = 2.0
_FINGERS_SETTLE_SECONDS = 0.25


class MotionTracker:
    def __init__(self, chain: Chain, trajectory: Trajectory, sent: float) -> None:
        self._chain, self._spline, self._duration, self._sent = chain, trajectory.spline(), trajectory.duration, sent

    @property
    def over_by(self) -> float:
        return float(self._sent + self._duration + _LAGS[-1])

    def is_short(self, joints: Joints) -> bool:
        return bool(self._left(joints).max() >= _ARRIVAL_TOLERANCE)

    def _left(self, joints: Joints) -> Floats:
        return np.abs(self._chain.difference(self._spline(self._duration), joints.positions))

    def arrived(self, now: float, joints: Joints, driver: Driver) -> bool:
        running, names, left = driver.running(), self._chain.names, self._left(joints)
        if not running and not self.is_short(joints) and now >= self._sent + self._duration:
            return True
        expected = self._spline(np.clip(joints.time - self._sent - _LAGS, 0, self._duration))
        off = np.abs(self._chain.difference(expected, joints.positions)).min(axis=0)
        if off.max() > _PATH_TOLERANCE:
            raise SkillError(Code.ARM_FAULT, f"{names[off.argmax()]} is {off.max():.2f} off its path")
        if now < self._sent + self._duration + _GRACE_SECONDS:
            return False
        if not self.is_short(joints):
            raise SkillError(Code.ARM_FAULT, "the trajectory controller never reported the end of the motion")
        raise SkillError(Code.ARM_FAULT, f"{names[left.argmax()]} stopped {left.max():.3f} short of its goal")


class GripTracker:
    def __init__(self, gripper: GripperProfile, grip: Grip, sent: float) -> None:
        self._gripper, self._grip, self._last_running = gripper, grip, sent
        self._due = sent + 2 * gripper.widths[-1] / gripper.speed + _GRACE_SECONDS

    def arrived(self, now: float, joints: Joints, driver: Driver) -> bool:
        if driver.running():
            self._last_running = now
            if now > self._due:
                raise SkillError(Code.GRIP_FAILED, "the gripper never reported the end of its motion")
        # The measured width trails the driver's result.
        if now < self._last_running + _FINGERS_SETTLE_SECONDS:
            return False
        self._grip.confirm(self._gripper, driver.grip_width())
        return True


class PayloadTracker:
    def arrived(self, now: float, joints: Joints, driver: Driver) -> bool:
        return not driver.running()
