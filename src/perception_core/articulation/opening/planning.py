"""The whole motion, before any of it is made: to the grasp, through the opening, and away."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from scipy.interpolate import CubicSpline, PchipInterpolator

from perception_core.arm.cartesian import line, plan_cartesian
from perception_core.arm.collision.cloud import obstacle_points
from perception_core.arm.collision.model import CollisionModel
from perception_core.arm.ik import terms
from perception_core.arm.ik.collision_terms import clearance, self_collision
from perception_core.arm.ik.solver import IkError, Solver
from perception_core.arm.planner import plan_path
from perception_core.arm.timing import time_paths, time_waypoints
from perception_core.arm.trajectory import Trajectory
from perception_core.articulation.motion import Hinge
from perception_core.articulation.opening.surroundings import NEAR_GRASP, obstacle_models, require_free_swing
from perception_core.articulation.opening.target import Target
from perception_core.geometry import Floats, inverse, moved, transform, unit
from perception_core.outcome import Code, SkillError

_STAND_OFF = 0.07
"""Off the face. The open fingers slide over the ridge that way, however the hand leans."""
_RETREATS = (0.07, 0.035)
_LEANS = np.radians([0, 20, -20, 35, -35, 47, -47, 55, -55, 65, -65])
_FLATTEST = np.radians(101)
"""The most lean and roll together. Beyond it the hand would touch the face beside the ridge."""
_HALF_TURN = np.diag([-1.0, -1, 1, 1])
_BRANCHES = 8
_WAYPOINTS = 13
_LARGEST_STEP = 0.7
_ROOM = 0.006
"""Kept from everything along the sketch, so that a refined axis still has a free path."""
_STOP_ROOM = 0.06
_TRANSIT_ROOM = 0.02
"""Depth has holes, and a moving arm lags."""
_SPEED, _TURN_RATE, _APPROACH_SPEED, _TRANSIT_SPEED = 0.1, 0.45, 0.05, 0.25
_SECONDS_TO_SPEED = 0.35


@dataclass(frozen=True)
class Plan:
    target: Target
    opening: float
    base_T_grasp: Floats
    transit: Trajectory
    approach: Trajectory
    path: CubicSpline
    """The joints through the opening, over 0 to 1."""
    retreat: Trajectory
    around: CollisionModel
    """With what the camera saw, less the part that moves."""
    following: "Plan | None" = None
    """The rest of the opening, with a new grasp."""

    @property
    def total(self) -> float:
        return self.opening + (self.following.total if self.following else 0)

    def timed(self, path: CubicSpline, share: float = 1.0) -> Trajectory:
        """For a path that covers this share of the opening."""
        tool = self.around.tool_pose(path(path.x))
        metres = np.linalg.norm(np.diff(tool[:, :3, 3], axis=0), axis=1).sum()
        radians = share * self.opening * isinstance(self.target.motion, Hinge)
        rate = 1 / max(metres / _SPEED, radians / _TURN_RATE, 0.1)
        return time_paths([path], self.around.arm, rate, rate / _SECONDS_TO_SPEED)

    @cached_property
    def whole(self) -> Trajectory:
        own = self.transit.then(self.approach).then(self.timed(self.path)).then(self.retreat)
        return own.then(self.following.whole) if self.following else own


def _straight(model: CollisionModel, start: Floats, end: Floats) -> Trajectory:
    """The tool goes slowly along a line between these joint positions."""
    present, base_T_tool = model.tool_pose([start, end])
    guide = CubicSpline([0, 1], [start, end])
    rate = _APPROACH_SPEED / np.linalg.norm((base_T_tool - present)[:3, 3])
    path = plan_cartesian(model, line(present, base_T_tool), start, guide)
    return time_paths([path], model.arm, rate, rate / _SECONDS_TO_SPEED)


def _slowed(model: CollisionModel, transit: Trajectory) -> Trajectory:
    """Slow enough for a guard to stop it softly."""
    tool = model.tool_pose(transit.positions)[:, :3, 3]
    speeds = np.linalg.norm(np.diff(tool, axis=0), axis=1) / np.diff(transit.times)
    stretch = max(1.0, speeds.max() / _TRANSIT_SPEED)
    return Trajectory(
        transit.times * stretch, transit.positions, transit.velocities / stretch, transit.accelerations / stretch**2
    )


def plan_opening(bare: CollisionModel, target: Target, opening: float, start: Floats) -> Plan:
    """Try the leans of the hand along the ridge, and the arm's postures, until one serves throughout."""
    seen = obstacle_points(bare, target.cloud, start)
    require_free_swing(bare.cell, seen, target, opening)
    everything, around = obstacle_models(bare, seen, target, start)
    farthest, refusal = 0.0, None
    for base_T_grasp, sketch in _sketches(around, target, opening, start):
        if len(sketch) <= _WAYPOINTS:
            farthest = max(farthest, (len(sketch) - 2) / (_WAYPOINTS - 1))
            continue
        try:
            return _worked_out(everything, around, target, opening, start, base_T_grasp, sketch)
        except SkillError as error:
            refusal = error
    if refusal is not None:
        raise SkillError(Code.OUT_OF_REACH, f"the arm reaches the whole opening, but {refusal}")
    reached = f"can follow only {farthest:.0%} of the opening" if farthest else "cannot reach the grasp"
    raise SkillError(Code.OUT_OF_REACH, f"the arm {reached}; move or turn the object, or clear the space around it")


def _sketches(model: CollisionModel, target: Target, opening: float, start: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Grasps, each with coarse joint positions from the stand-off onward, as far as they could be found."""
    chain, tool, rng = model.arm.chain, model.cell.tool.matrix(), np.random.default_rng(0)
    solver = Solver(chain, _STOP_ROOM)
    free = [clearance(model, _ROOM), self_collision(model, _ROOM), terms.joint_limits(chain, 0.5, weight=3.0)]
    values = np.linspace(0, opening, _WAYPOINTS)
    moves = [target.motion.at(value) for value in values]
    parts = [CollisionModel(model.arm, model.cell, cloud=_part_points(target, value)) for value in (0, *values)]
    clear_of_part = [clearance(part, 0.0) for part in parts]
    roll = target.lag * opening * (target.pivot is None)
    for branch, lean, turn in product(
        range(_BRANCHES), _LEANS[np.abs(_LEANS) + roll < _FLATTEST], (np.eye(4), _HALF_TURN)
    ):
        grasp = target.base_T_marker @ target.grasp.marker_T_tool(lean) @ turn
        poses = [
            transform(_STAND_OFF * target.base_T_marker[:3, 2]) @ grasp,
            *(target.carried(grasp, move) for move in moves),
        ]
        stations = list(zip(poses, clear_of_part, strict=True))
        # The end is often the hardest pose, so every other search starts there.
        order = -1 if branch % 2 else 1
        last, sketch = start + (branch > 1) * rng.normal(0, 1.0, len(start)), list[Floats]()
        with suppress(IkError):
            for pose, clear in stations[::order]:
                wanted = [terms.pose(pose, tool, tolerance=1e-8), *free, clear, terms.posture(chain, last, 1.0)]
                found = solver.solve(wanted, last, 1 if sketch else 20, 1, branch).positions
                if sketch and np.abs(found - last).max() > _LARGEST_STEP:
                    break
                sketch.append(last := found)
        if sketch and (order == 1 or len(sketch) == len(stations)):
            found = np.array(sketch[::order])
            # Continuous joints count their turns from where the arm is.
            yield grasp, found - found[0] + start + chain.difference(found[0], start)


def _worked_out(
    everything: CollisionModel,
    around: CollisionModel,
    target: Target,
    opening: float,
    start: Floats,
    grasp: Floats,
    sketch: Floats,
) -> Plan:
    guide = PchipInterpolator(np.linspace(0, 1, _WAYPOINTS), sketch[1:])
    path = plan_cartesian(
        around, lambda share: target.carried(grasp, target.motion.at(share * opening)), sketch[1], guide
    )
    distance, part, other = around.clearance(path(np.linspace(0, 1, 100)), _ROOM)
    if distance < _ROOM / 2:
        raise SkillError(Code.NO_PATH, f"{part} would graze {other}")
    for share in np.linspace(0, 1, 25):
        _require_clear_of_part(around, target, share * opening, path(share))
    retreat = _way_out(around, target, opening, path(1))
    approach = _straight(around, sketch[0], sketch[1])
    transit = _slowed(around, time_waypoints(plan_path(everything, start, sketch[0], 1.0, _TRANSIT_ROOM), around.arm))
    return Plan(target, opening, grasp, transit, approach, path, retreat, around)


def plan_stage(plan: Plan, target: Target, closed: Floats, span: tuple[float, float], start: Floats) -> Trajectory:
    """A stretch of the opening, from where the arm rests onto a refined motion. `closed` is the tool at the grasp."""

    def ideal(share: float) -> Floats:
        return target.carried(closed, target.motion.at(np.interp(share, (0, 1), span)))

    present = plan.around.tool_pose(start)
    fading, shares = line(inverse(ideal(0)) @ present, np.eye(4)), np.divide(span, plan.opening)
    path = plan_cartesian(
        plan.around,
        lambda share: ideal(share) @ fading(share),
        start,
        lambda share: plan.path(np.interp(share, (0, 1), shares)),
    )
    return plan.timed(path, abs(shares[1] - shares[0]))


def joined(plan: Plan, planned: Trajectory, start: Floats) -> Trajectory:
    """A planned motion, from where the arm really is."""
    begins = planned.positions[0]
    here = begins + plan.around.arm.chain.difference(start, begins)
    return time_waypoints(np.array([here, begins]), plan.around.arm).then(planned)


def plan_retreat(plan: Plan, start: Floats) -> Trajectory:
    """Beside the planned one, so that the fingers stay centred on the ridge; near a singularity, along it."""
    with suppress(SkillError):
        return _straight(plan.around, start, start + plan.retreat.positions[-1] - plan.retreat.positions[0])
    return joined(plan, plan.retreat, start)


def _way_out(around: CollisionModel, target: Target, opening: float, start: Floats) -> Trajectory:
    """Back along the fingers or, where the arm has no room for that, straight off the face or up along the ridge."""
    chain, tool = around.arm.chain, around.tool_pose(start)
    marker, back = target.motion.at(opening) @ target.base_T_marker, -tool[:3, 2]
    ridge = marker[:3, 0] * np.sign(marker[:3, 0] @ back)
    ways = [back] if target.pivot is not None else [back, marker[:3, 2], unit(back + ridge)]
    for length, way in product(_RETREATS, ways):
        try:
            away = terms.pose(transform(length * way) @ tool, around.cell.tool.matrix(), tolerance=1e-8)
            wanted = [away, clearance(around, _ROOM), terms.posture(chain, start, 1.0)]
            end = Solver(chain, _STOP_ROOM).solve(wanted, start, 1, 1).positions
            _require_clear_of_part(around, target, opening, end)
            return _straight(around, start, end)
        except SkillError as error:
            refusal = error
    raise SkillError(refusal.code, f"the hand cannot back away at the end: {refusal}")


def _part_points(target: Target, opening: float) -> Floats:
    face = target.face_points
    return moved(target.motion.at(opening), face[np.linalg.norm(face - target.grasp_point, axis=1) > NEAR_GRASP])


def _require_clear_of_part(model: CollisionModel, target: Target, opening: float, positions: Floats) -> None:
    if model.is_on_arm(_part_points(target, opening), positions, padding=0.003).any():
        raise SkillError(Code.NO_PATH, "the part would hit the arm as it opens")
