"""One run of a skill, through the safety gate. Both runners are thin loops around this."""

from dataclasses import dataclass
from typing import Generic, Protocol

import numpy as np

from perception_core.arm.gate import SafetyGate
from perception_core.arm.skill import Feedback, Observation, Percept, Skill, Steps
from perception_core.arm.trajectory import Joints, Trajectory
from perception_core.outcome import Code, SkillError

MAX_JOINT_AGE = 0.3
_ARRIVAL_TOLERANCE = 0.02
_ARRIVAL_GRACE = 2.0
_REST_SPEED = 0.05


class Driver(Protocol):
    """An arm, real or simulated."""

    def joints(self) -> Joints:
        """The newest measurement. Raises SkillError if there is none."""

    def running(self) -> bool:
        """Whether the last trajectory sent is still under way. Raises SkillError if the driver refused or failed it."""

    def send(self, trajectory: Trajectory) -> None: ...


@dataclass(frozen=True)
class Outcome:
    code: Code
    message: str


class Supervisor(Generic[Percept, Feedback]):
    """On a fault it sends nothing more. The last trajectory, which the gate made sure ends at rest, runs out."""

    def __init__(self, skill: Skill[Percept, Feedback], gate: SafetyGate, driver: Driver, plan_only: bool) -> None:
        self._skill, self._gate, self._driver, self._plan_only = skill, gate, driver, plan_only
        self._steps: Steps[Feedback, Percept] | None = None
        self._destination: Trajectory | None = None
        self._due = 0.0
        self.feedback: Feedback | None = None
        self.plan: Trajectory | None = None

    def tick(self, now: float, percept: Percept | None, cancelled: bool) -> Outcome | None:
        """Advance the skill by one step. Returns None until it has ended."""
        try:
            return self._advance(now, percept, cancelled)
        except StopIteration as finished:
            return Outcome(Code.SUCCESS, finished.value)
        except SkillError as error:
            return Outcome(error.code, str(error))

    def _advance(self, now: float, percept: Percept | None, cancelled: bool) -> Outcome | None:
        joints = self._trusted_joints(now)
        observation = Observation(now, joints, self._moving(now, joints), percept, cancelled)
        if self._steps is None:
            if np.abs(joints.velocities).max() > _REST_SPEED:
                raise SkillError(Code.BUSY, "the arm is moving; wait until it rests")
            self._steps = self._skill(observation)
            step = next(self._steps)
        else:
            step = self._steps.send(observation)
        self.feedback = step.feedback
        if step.trajectory is None:
            return None
        trajectory = self._gate.admit(step.trajectory, joints, now)
        if self._plan_only:
            self.plan = trajectory
            return Outcome(Code.SUCCESS, "the plan passes the safety gate; nothing moved")
        if not step.rehearsal:
            self._driver.send(trajectory)
            self._destination, self._due = trajectory, now + trajectory.duration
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

    def _moving(self, now: float, joints: Joints) -> bool:
        """A controller reports success for a blocked arm too, so only the measured joints end a motion."""
        if self._destination is None:
            return False
        chain = self._gate.arm.chain
        gap = np.abs(chain.difference(self._destination.positions[-1], joints.positions))
        if not self._driver.running() and gap.max() < _ARRIVAL_TOLERANCE:
            self._destination = None
            return False
        if now > self._due + _ARRIVAL_GRACE:
            if gap.max() < _ARRIVAL_TOLERANCE:
                raise SkillError(Code.ARM_FAULT, "the trajectory controller never reported the end of the motion")
            raise SkillError(Code.ARM_FAULT, f"{chain.names[gap.argmax()]} stopped {gap.max():.3f} short of its goal")
        return True
