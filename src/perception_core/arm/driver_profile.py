"""The optional parts of an arm's profile: its gripper, its wrench, and how its driver tells of faults."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from perception_core.config import Positive, Strict


class GripperProfile(Strict):
    kind: Literal["franka", "command"]
    """franka: franka_msgs Grasp and Move. command: GripperCommand or ParallelGripperCommand, whichever is served."""
    action: str
    """For franka, the namespace of its actions."""
    joint_states_topic: str
    joint: str
    widths: list[float] = Field(min_length=2)
    """Openings between the fingers, from closed to fully open."""
    positions: list[float]
    """The joint's position at each of those widths. A command's goal is in these units."""
    max_force: Positive
    speed: Positive = 0.05
    needs_width: bool = False
    """The driver lets go unless the object is within 5 mm of the commanded width."""

    @model_validator(mode="after")
    def _is_a_table(self) -> Self:
        steps = np.diff(self.positions)
        if len(self.positions) != len(self.widths) or min(np.diff(self.widths)) <= 0 or min(steps * steps[0]) <= 0:
            raise ValueError("widths must rise, and positions must be as many and rise or fall throughout")
        return self

    def position_at(self, width: float) -> float:
        return float(np.interp(width, self.widths, self.positions))

    def width_at(self, position: float) -> float:
        order = np.argsort(self.positions)
        return float(np.interp(position, np.take(self.positions, order), np.take(self.widths, order)))


class WrenchProfile(Strict):
    topic: str
    """WrenchStamped, along the base's axes."""
    exerted_by: Literal["robot", "surroundings"]


class PayloadProfile(Strict):
    service: str
    """A franka_msgs SetLoad."""
    controller_manager: str = "/controller_manager"
    controllers: list[str]
    """The robot takes a load only while no controller commands it, so these are stopped for that moment."""


class Faults(Strict):
    topic: str
    controller_manager: str = "/controller_manager"
    controllers: list[str]
    """A reset stops these and starts them again, so that they hold where the arm is now."""


class FrankaFaults(Faults):
    kind: Literal["franka"]
    recovery_action: str
    hardware: str


class KinovaFaults(Faults):
    kind: Literal["kinova"]
    reset_service: str
