"""Where a fixed camera stands in the arm's base frame."""

from rclpy.node import Node

from perception.ros.arm.names import driver_name
from perception.ros.transforms import STATIC_TOPIC, LiveTransforms
from perception_core.arm.cell import Cell
from perception_core.errors import InputError
from perception_core.geometry import Floats


def cell_poses(cell: Cell) -> dict[str, Floats]:
    """The cell's targets by name, in the base frame."""
    return {name: pose.matrix() for name, pose in cell.targets.items()}


class FixedFrames:
    """A cell's target of the frame's name, or else /tf_static."""

    def __init__(self, node: Node, cell: Cell, base: str, simulated: bool) -> None:
        self._fixed, self._base = cell_poses(cell), base
        self._transforms = LiveTransforms(node, driver_name(STATIC_TOPIC, simulated))
        self.close = self._transforms.close

    def pose(self, frame: str) -> Floats:
        """Raises InputError, naming the frame that is missing."""
        try:
            return self._transforms.locate(self._base, frame, self._fixed)
        except InputError as error:
            raise InputError(f"{error}, or give the cell file a target named {frame!r}") from error
