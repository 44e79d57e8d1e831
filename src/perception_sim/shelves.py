"""Planning problems: a shelf and a mug rack at random places, and tool poses in and around them."""

import numpy as np
from scipy.spatial.transform import Rotation

from perception_core.arm.cell import Cell, load_cell
from perception_core.arm.collision.shapes import Cylinder, Shape
from perception_core.geometry import Floats, transform

_WIDTH, _DEPTH, _BOARD, _STOREY, _LOWEST = 0.7, 0.3, 0.02, 0.28, 0.15
_PEG = Cylinder(radius=0.008, length=0.14)


class ShelfScene:
    """A shelf of two storeys, each split by a divider, and a post with three pegs."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        # The shelf's frame is on the table under the middle of its open front, with x pointing into it.
        self._shelf = _around_base(rng.uniform(0.6, 0.7), rng.uniform(-0.3, 0.3))
        self._rack = _around_base(rng.uniform(0.55, 0.65), rng.choice([-1, 1]) * rng.uniform(1.2, 1.6))
        height = _LOWEST + 2 * _STOREY
        boards = [((_DEPTH / 2, 0.0, _LOWEST + _STOREY * i), (_DEPTH, _WIDTH, _BOARD)) for i in range(3)]
        boards += [((_DEPTH / 2, y, height / 2), (_DEPTH, _BOARD, height)) for y in (-_WIDTH / 2, 0, _WIDTH / 2)]
        boards += [((_DEPTH, 0, height / 2), (_BOARD, _WIDTH, height))]
        shapes = [_shape(self._shelf @ transform(centre), box=size) for centre, size in boards]
        shapes.append(_shape(self._rack @ transform((0, 0, 0.25)), cylinder=Cylinder(radius=0.015, length=0.5)))
        for number in range(3):
            turn = Rotation.from_euler("ZY", [rng.uniform(0, 2 * np.pi), np.radians(60)])
            peg = transform((0, 0, 0.2 + 0.12 * number), turn) @ transform((0, 0, _PEG.length / 2))
            shapes.append(_shape(self._rack @ peg, cylinder=_PEG))
        obstacles = {str(number): shape for number, shape in enumerate(shapes)}
        self.cell: Cell = load_cell("sim").model_copy(update={"obstacles": obstacles, "keep_out": {}})

    def tool_pose(self, place: int) -> Floats:
        """Places 0 to 3 are 8 to 16 cm deep in a compartment; place 4 is among the rack's pegs."""
        rng = self._rng
        ahead = Rotation.from_euler("ZYZ", [rng.uniform(-0.3, 0.3), rng.uniform(1.57, 1.87), rng.uniform(0, 2 * np.pi)])
        if place == 4:
            return self._rack @ transform((-0.09, rng.uniform(-0.08, 0.08), rng.uniform(0.2, 0.45)), ahead)
        storey, side = divmod(place, 2)
        centre = (0.12, (side - 0.5) * _WIDTH / 2, _LOWEST + (storey + 0.5) * _STOREY)
        return self._shelf @ transform(centre + rng.uniform(-0.04, 0.04, 3), ahead)


def _around_base(distance: float, bearing: float) -> Floats:
    return transform(rotation=Rotation.from_euler("z", bearing)) @ transform((distance, 0, 0))


def _shape(pose: Floats, box: tuple[float, float, float] | None = None, cylinder: Cylinder | None = None) -> Shape:
    orientation = tuple(Rotation.from_matrix(pose[:3, :3]).as_quat())
    return Shape(position=tuple(pose[:3, 3]), orientation=orientation, box=box, cylinder=cylinder)
