"""What the supervisor needs of an arm, real or simulated."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from perception_core.arm.driver_profile import WrenchProfile
from perception_core.arm.gripper import Grip
from perception_core.arm.payload import Payload
from perception_core.arm.trajectory import Joints, Trajectory
from perception_core.geometry import Floats


@dataclass
class Latch:
    """Why the arm may not move until the operator resets it. Empty when it may.

    Every node that uses the arm keeps a copy. Each change raises `epoch`, so all agree on which is the latest.
    """

    reason: str = ""
    epoch: int = 0

    def trip(self, reason: str) -> None:
        if not self.reason:
            self.reason, self.epoch = reason, self.epoch + 1

    def clear(self) -> None:
        self.reason, self.epoch = "", self.epoch + 1

    def merge(self, other: "Latch") -> None:
        if (other.epoch, other.reason) > (self.epoch, self.reason):
            self.reason, self.epoch = other.reason, other.epoch


class Driver(Protocol):
    """On an emergency stop, a reflex or guiding, it halts the motion and trips its latch."""

    @property
    def latch(self) -> Latch: ...

    def joints(self) -> Joints:
        """The newest measurement. Raises SkillError if there is none."""

    def running(self) -> bool:
        """Whether the last trajectory, grip or payload is under way. Raises SkillError if the driver failed it."""

    def send(self, trajectory: Trajectory) -> None: ...

    def grip(self, grip: Grip) -> None: ...

    def set_payload(self, payload: Payload) -> None: ...

    def halt(self) -> None:
        """Cancel whatever is under way."""

    def grip_width(self) -> float:
        """Measured. Raises SkillError if it is not."""

    def wrench(self) -> Floats | None: ...


def external_wrench(profile: WrenchProfile, reported: Floats) -> Floats | None:
    """What the surroundings put on the arm. Near a singularity a Franka reports exact zeros, which mean unknown."""
    if not (np.isfinite(reported).all() and reported.any()):
        return None
    return -reported if profile.exerted_by == "robot" else reported
