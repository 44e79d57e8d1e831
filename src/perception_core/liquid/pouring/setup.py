"""What a pour needs to know ahead."""

from dataclasses import dataclass

from perception_core.arm.cell import Cell, load_cell
from perception_core.arm.collision.model import CollisionModel
from perception_core.arm.gate import SafetyGate
from perception_core.arm.profile import Arm, load_arm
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

    @classmethod
    def load(cls, robot: str, cell: str, source: str) -> "PourSetup":
        """From shipped profiles' names, or files."""
        return cls(load_arm(robot), load_cell(cell), load_source(source))

    @property
    def grip_width(self) -> float | None:
        """None for a source that is fastened to the arm, as it must be to one with no gripper."""
        return self.source.grip_width if self.arm.profile.gripper else None

    def gate(self) -> SafetyGate:
        return SafetyGate(CollisionModel(self.arm, self.cell, [self.source.shape()]))

    def rim_centre(self) -> Floats:
        """As the cell file has it."""
        return self.cell.target("cup")[:3, 3]
