"""What a skill that moves the arm receives and yields.

A skill is a generator. It is sent an Observation at each tick and yields a Step. It returns a sentence when it
succeeds and raises SkillError when it does not. It never waits, and never talks to a driver.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from perception_core.arm.gripper import Grip
from perception_core.arm.payload import Payload
from perception_core.arm.trajectory import Joints, Trajectory
from perception_core.geometry import Floats

Percept = TypeVar("Percept")
Feedback = TypeVar("Feedback")


@dataclass(frozen=True)
class Observation(Generic[Percept]):
    time: float
    joints: Joints
    moving: bool
    """True from a trajectory or grip being yielded until the measured joints or fingers have arrived."""
    percept: Percept | None
    """The newest, which may be the same as at the last tick."""
    cancelled: bool
    wrench: Floats | None = None
    """The force, then the torque, that the surroundings put on the arm, along the base's axes. None when unknown."""
    computed: Any = None
    """What the last step's `compute` returned."""
    grip_width: float | None = None
    """Between the fingers, as measured. None when unknown."""


@dataclass(frozen=True)
class Step(Generic[Feedback]):
    feedback: Feedback
    trajectory: Trajectory | None = None
    """Replaces the running motion. None leaves it running."""
    rehearsal: bool = False
    """Pass the trajectory through the gate but do not send it. Under `plan_only` it is the plan."""
    runs_out: bool = False
    """The trajectory's end is safer than any point before it, so a failure lets it finish instead of halting."""
    grip: Grip | None = None
    compute: Callable[[], Any] | None = None
    """Slow work, such as planning. The arm stays supervised, and the skill resumes when it is done."""
    payload: Payload | None = None
    """Told to a driver that takes one, while the arm rests. The skill resumes when it is set."""


Steps = Generator[Step[Feedback], Observation[Percept], str]
Skill = Callable[[Observation[Percept]], Steps[Feedback, Percept]]
"""Called with the first observation."""
