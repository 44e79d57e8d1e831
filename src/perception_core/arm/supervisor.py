"""One run of a skill, through the safety gate. Both runners are thin loops around this."""

from concurrent.futures import Executor, Future
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Generic

import numpy as np

from perception_core.arm.driver import Driver
from perception_core.arm.gate import SafetyGate
from perception_core.arm.skill import Feedback, Observation, Percept, Skill, Step, Steps
from perception_core.arm.timing import standing_still
from perception_core.arm.tracking import GripTracker, MotionTracker, PayloadTracker
from perception_core.arm.trajectory import Joints, Trajectory
from perception_core.outcome import Code, SkillError

MAX_JOINT_AGE = 0.3


@dataclass(frozen=True)
class Outcome:
    code: Code
    message: str


class Supervisor(Generic[Percept, Feedback]):
    """A skill that ends while the arm moves has it halted. A driver's fault in mid-skill trips the latch too."""

    def __init__(
        self, skill: Skill[Percept, Feedback], gate: SafetyGate, driver: Driver, plan_only: bool = False
    ) -> None:
        self._skill, self._gate, self._driver, self._plan_only = skill, gate, driver, plan_only
        self._steps: Steps[Feedback, Percept] | None = None
        self._under_way: MotionTracker | GripTracker | PayloadTracker | None = None
        self._runs_out = self._has_moved = False
        self._outcome: Outcome | None = None
        self._computing: Future[Any] | None = None
        self.feedback: Feedback | None = None
        self.plan: Trajectory | None = None

    def tick(
        self, now: float, percept: Percept | None, cancelled: bool, worker: Executor | None = None
    ) -> Outcome | None:
        """Advance the skill by one step. Returns None until it has ended. With no `worker`, slow work runs here."""
        if self._outcome is None:
            try:
                self._outcome = self._advance(now, percept, cancelled, worker)
            except StopIteration as finished:
                self._outcome = Outcome(Code.SUCCESS, finished.value)
            except SkillError as error:
                self._outcome = Outcome(error.code, str(error))
                # A driver that tells nothing of an emergency stop shows it only like this.
                if self._has_moved and error.code in (Code.ARM_FAULT, Code.JOINTS_STALE):
                    self._driver.latch.trip(str(error))
            except BaseException:
                self._come_to_rest(now)
                raise
        return self._outcome if self._outcome is not None and self._come_to_rest(now) else None

    def _come_to_rest(self, now: float) -> bool:
        """Deal with what a skill that has ended left under way. False while that must be waited for."""
        motion = self._under_way
        if motion is None:
            return True
        if isinstance(motion, PayloadTracker):
            with suppress(SkillError):
                return not self._driver.running()
            return True
        if isinstance(motion, MotionTracker) and not (self._outcome and self._outcome.code == Code.ARM_STOPPED):
            with suppress(SkillError):
                joints = self._trusted_joints(now)
                if self._runs_out and now < motion.over_by:
                    return False
                # A controller that has finished pushes a blocked arm towards the last point, with no goal to cancel.
                if not self._driver.running() and motion.is_short(joints) and not joints.moving:
                    self._driver.send(standing_still(joints.positions))
                    return True
        if not self._runs_out:
            self._driver.halt()
        return True

    def _advance(self, now: float, percept: Percept | None, cancelled: bool, worker: Executor | None) -> Outcome | None:
        if reason := self._driver.latch.reason:
            raise SkillError(Code.ARM_STOPPED, f"{reason}; make the cell safe, then reset the arm")
        # The controller is off while a payload is set. Nothing may cut that short, and joint states may pause.
        if isinstance(self._under_way, PayloadTracker) and self._driver.running():
            return None
        joints = self._trusted_joints(now)
        try:
            if self._under_way is not None and self._under_way.arrived(now, joints, self._driver):
                self._under_way = None
        except SkillError as error:
            # The skill knows best what a failed grip means, and may raise another error in its place.
            if error.code == Code.GRIP_FAILED and self._steps is not None:
                with suppress(StopIteration):
                    self._steps.throw(error)
            raise
        busy, wrench = self._under_way is not None, self._driver.wrench()
        seen = Observation(now, joints, busy, percept, cancelled, wrench, grip_width=self._grip_width())
        if self._computing is not None:
            if cancelled and not seen.moving:
                raise SkillError(Code.CANCELLED, "cancelled while planning")
            if not self._computing.done():
                return None
            seen, self._computing = replace(seen, computed=self._computing.result()), None
        step = self._next_step(seen)
        self.feedback = step.feedback
        if step.compute is not None:
            self._computing = worker.submit(step.compute) if worker else Future()
            if worker is None:
                self._computing.set_result(step.compute())
        return self._carry_out(step, now, joints)

    def _next_step(self, seen: Observation[Percept]) -> Step[Feedback]:
        if self._steps is not None:
            return self._steps.send(seen)
        if seen.joints.moving:
            raise SkillError(Code.BUSY, "the arm is moving; wait until it rests")
        self._steps = self._skill(seen)
        return next(self._steps)

    def _carry_out(self, step: Step[Feedback], now: float, joints: Joints) -> Outcome | None:
        arm = self._gate.arm
        if step.grip is not None:
            step.grip.check(arm.profile.gripper)
        trajectory = step.trajectory and self._gate.admit(step.trajectory, joints, now)
        if self._plan_only and (trajectory or step.grip):
            self.plan = trajectory
            return Outcome(Code.SUCCESS, "the plan passes the safety gate; nothing moved")
        payload = step.payload if arm.profile.payload and not self._plan_only else None
        orders = sum(order is not None for order in (trajectory, step.grip, payload))
        if step.rehearsal or not orders:
            return None
        if orders > 1 or (self._under_way and not (trajectory and isinstance(self._under_way, MotionTracker))):
            raise SkillError(Code.INTERNAL_ERROR, "a skill must let a grip, motion or payload end before the next")
        self._runs_out, self._has_moved = step.runs_out, self._has_moved or payload is None
        if trajectory is not None:
            self._driver.send(trajectory)
            self._under_way = MotionTracker(arm.chain, trajectory, now)
        elif step.grip is not None and arm.profile.gripper is not None:
            self._driver.grip(step.grip)
            self._under_way = GripTracker(arm.profile.gripper, step.grip, now)
        elif payload is not None:
            self._driver.set_payload(payload)
            self._under_way = PayloadTracker()
        return None

    def _grip_width(self) -> float | None:
        with suppress(SkillError):
            return self._driver.grip_width() if self._gate.arm.profile.gripper else None
        return None

    def _trusted_joints(self, now: float) -> Joints:
        joints = self._driver.joints()
        if not np.isfinite([joints.positions, joints.velocities]).all():
            raise SkillError(Code.ARM_FAULT, "the driver reports a joint position or velocity that is not a number")
        if abs(age := now - joints.time) > MAX_JOINT_AGE:
            raise SkillError(
                Code.JOINTS_STALE, f"the newest joint state is {age:.2f} s old; check the driver and the clocks"
            )
        return joints
