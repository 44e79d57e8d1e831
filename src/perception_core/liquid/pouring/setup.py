"""What a pour needs to know ahead."""

from dataclasses import dataclass

from perception_core.arm.cell import Cell, load_cell
from perception_core.arm.collision.model import CollisionModel
from perception_core.arm.gate import SafetyGate
from perception_core.arm.profile import Arm, load_arm
from perception_core.errors import InputError
from perception_core.geometry import Floats
from perception_core.liquid.pouring.source import Source, load_source

DEFAULT_MAX_FILL = 0.9


@dataclass(frozen=True)
class PourSetup:
    arm: Arm
    cell: Cell
    source: Source
    max_fill: float = DEFAULT_MAX_FILL
    time_limit: float = 180.0
    """Seconds from the first tilt."""

    def __post_init__(self) -> None:
        if self.source.grip_width is not None and self.arm.profile.gripper is None:
            raise InputError("the source has a grip_width, but the arm's profile has no gripper to check it with")

    @classmethod
    def load(cls, robot: str, cell: str, source: str) -> "PourSetup":
        """From shipped profiles' names, or files."""
        return cls(load_arm(robot), load_cell(cell), load_source(source))

    def gate(self) -> SafetyGate:
        return SafetyGate(CollisionModel(self.arm, self.cell, [self.source.shape()]))

    def rim_centre(self) -> Floats:
        """As the cell file has it."""
        return self.cell.target("cup")[:3, 3]
