"""Which cup to pour into, and how the source gets there."""

from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from perception_core.arm.cartesian import follow, line
from perception_core.arm.collision.model import CollisionModel
from perception_core.arm.collision.shapes import Cylinder, Shape
from perception_core.arm.timing import time_paths
from perception_core.arm.trajectory import Trajectory
from perception_core.geometry import Floats, lean, pose_distance, transform
from perception_core.liquid.place import CupPlace
from perception_core.liquid.pouring.setup import PourSetup
from perception_core.liquid.pouring.source import Source
from perception_core.liquid.pouring.tilt import Tilter
from perception_core.outcome import Code, SkillError

# The stream curves forwards as it falls, so the lip stays behind the cup's centre.
_SET_BACK = 0.015
_CLEARANCE = 0.03
_LEAN_TOLERANCE = np.radians(3)
_NARROWEST_RIM, _UNSEEN_RIM = 0.02, 0.045
_HEIGHT_DISAGREEMENT = 0.015
# At this speed and acceleration the water's surface leans by 2 degrees.
_CARRYING = (0.15, 0.35)
_METRES_PER_RADIAN = 0.25
_ALREADY_THERE = 0.003
_TURNS = np.radians([0, 30, -30, 60, -60, 90, -90, 135, -135, 180])
_DETOURS = (0.0, 0.1, 0.25)
"""Extra heights at which to cross."""


class PourPlan(NamedTuple):
    carry: Trajectory | None
    """None when the lip is over the cup already."""
    tilter: Tilter

    def whole(self) -> Trajectory:
        """Every pose that the pour can reach."""
        return self.carry.then(self.tilter.whole_sweep()) if self.carry else self.tilter.whole_sweep()


def lip_position(source: Source, rim_centre: Floats, heading: Floats) -> Floats:
    """`heading` is the level unit vector along which the water leaves."""
    return rim_centre - _SET_BACK * heading + (0, 0, source.depth + _CLEARANCE)


def require_upright(base_T_lip: Floats) -> None:
    if (angle := lean(base_T_lip)) > _LEAN_TOLERANCE:
        raise SkillError(Code.BAD_START_POSE, f"the source leans by {np.degrees(angle):.0f} degrees; set it upright")


def chosen_cup(setup: PourSetup, seen: CupPlace | None, why_unseen: str) -> CupPlace:
    """The cell's `cup`, or else the camera's. They must agree: water aimed at an unwatched cup would not stop."""
    if seen is not None and seen.rim_radius < _NARROWEST_RIM:
        raise SkillError(Code.NO_CUP, f"the cup's mouth is {2000 * seen.rim_radius:.0f} mm wide, too narrow to hit")
    if "cup" not in setup.cell.targets:
        if seen is None:
            raise SkillError(Code.NO_CUP, f"the cup cannot be placed: {why_unseen}; or give the cell a target 'cup'")
        if (sunk := setup.cell.table_height - (seen.rim_centre[2] - seen.height)) > _HEIGHT_DISAGREEMENT:
            raise SkillError(
                Code.NO_CUP, f"the cup seems {1000 * sunk:.0f} mm below the table; check the camera's pose"
            )
        return seen
    rim = setup.rim_centre()
    if seen is None:
        return CupPlace(rim, _UNSEEN_RIM, max(rim[2] - setup.cell.table_height, 0.03))
    shift = seen.rim_centre - rim
    if np.hypot(*shift[:2]) > 0.6 * seen.rim_radius or shift[2] > _HEIGHT_DISAGREEMENT:
        where = ", ".join(f"{axis} {1000 * metres:+.0f}" for axis, metres in zip("xyz", shift, strict=True))
        raise SkillError(
            Code.NO_CUP,
            f"the camera's cup is {where} mm from the cell's; put it back, or delete that target to pour by sight",
        )
    return seen._replace(rim_centre=rim)


def cup_shape(cup: CupPlace, cut: float = 0.0) -> Shape:
    """With its top `cut` off."""
    (x, y, top), length = cup.rim_centre, max(cup.height - cut, 0.001)
    return Shape(position=(x, y, top - cut - length / 2), cylinder=Cylinder(radius=cup.rim_radius, length=length))


def plan_pour(setup: PourSetup, start: Floats, cup: CupPlace) -> PourPlan:
    """Up, across and down, upright all the way, facing as nearly as can be the way that the source faces now."""
    base_T_lip = setup.arm.chain.tip(start) @ setup.source.lip.matrix()
    facing, models, failures = np.arctan2(base_T_lip[1, 0], base_T_lip[0, 0]), _models(setup, cup), []
    for turn, detour in product(_TURNS, _DETOURS):
        upright = Rotation.from_euler("z", facing + turn)
        over_cup = transform(lip_position(setup.source, cup.rim_centre, upright.apply([1, 0, 0])), upright)
        try:
            carry = _carry(setup, start, base_T_lip, over_cup, detour)
            plan = PourPlan(carry, Tilter(setup.arm, setup.source, carry.positions[-1] if carry else start))
            positions = plan.whole().positions
            if overlap := next(filter(None, (model.overlap(positions) for model in models)), ""):
                raise SkillError(Code.NO_PATH, f"on the way to the cup or over it, {overlap}")
        except SkillError as error:
            failures.append(error)
        else:
            return plan
    raise SkillError(failures[0].code, f"{failures[0]}; no other heading or height serves either")


def _carry(setup: PourSetup, start: Floats, first: Floats, last: Floats, detour: float) -> Trajectory | None:
    if _length(first, last) < _ALREADY_THERE:
        return None
    height = max(first[2, 3], last[2, 3]) + detour
    raised = [transform((0, 0, height - pose[2, 3])) @ pose for pose in (first, last)]
    paths = []
    for begin, end in pairwise([first, *raised, last]):
        if (metres := _length(begin, end)) > 1e-5:
            by_share = follow(setup.arm.chain, line(begin, end), start, setup.source.lip.matrix())
            paths.append(CubicSpline(metres * by_share.x, by_share(by_share.x)))
            start = by_share(1.0)
    return time_paths(paths, setup.arm, *_CARRYING)


def _length(begin: Floats, end: Floats) -> float:
    return float(pose_distance(begin, end) @ (1, _METRES_PER_RADIAN))


def _models(setup: PourSetup, cup: CupPlace) -> list[CollisionModel]:
    """The arm must clear the whole cup. The source's spheres bulge beneath it, so they are held to a shorter one."""

    def with_cup(cut: float, held: list[Shape]) -> CollisionModel:
        cell = setup.cell.model_copy(update={"obstacles": {**setup.cell.obstacles, "the cup": cup_shape(cup, cut)}})
        return CollisionModel(setup.arm, cell, held)

    source = setup.source.shape()
    return [with_cup(0.0, []), with_cup(float(source.enclosing_spheres()[0, 3]), [source])]
