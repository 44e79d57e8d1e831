"""What a skill that moves the arm receives and yields.

A skill is a generator. It is sent an Observation at each tick and yields a Step. It returns a sentence when it
succeeds and raises SkillError when it does not. It never waits, and never talks to a driver.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Generic, TypeVar

from perception_core.arm.trajectory import Joints, Trajectory

Percept = TypeVar("Percept")
Feedback = TypeVar("Feedback")


@dataclass(frozen=True)
class Observation(Generic[Percept]):
    time: float
    joints: Joints
    moving: bool
    """True from a trajectory being yielded until the measured joints have arrived at its end."""
    percept: Percept | None
    """The newest, which may be the same as at the last tick."""
    cancelled: bool


@dataclass(frozen=True)
class Step(Generic[Feedback]):
    feedback: Feedback
    trajectory: Trajectory | None = None
    """Replaces the running motion. None leaves it running."""
    rehearsal: bool = False
    """Pass the trajectory through the gate but do not send it. Under `plan_only` it is the plan."""


Steps = Generator[Step[Feedback], Observation[Percept], str]
Skill = Callable[[Observation[Percept]], Steps[Feedback, Percept]]
"""Called with the first observation."""
