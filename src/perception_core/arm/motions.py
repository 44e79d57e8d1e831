"""The pieces that skills are built from, and two small skills made of them. Their feedback is a phase's name."""

from collections.abc import Callable, Generator
from typing import Any, TypeVar, cast

import numpy as np

from perception_core.arm.cartesian import line, plan_cartesian
from perception_core.arm.collision.model import CollisionModel
from perception_core.arm.gripper import Grip
from perception_core.arm.ik import terms
from perception_core.arm.planner import plan_path, plan_to
from perception_core.arm.skill import Observation, Skill, Step, Steps
from perception_core.arm.timing import time_paths, time_waypoints
from perception_core.arm.trajectory import Trajectory
from perception_core.geometry import Floats
from perception_core.outcome import Code, SkillError

Result = TypeVar("Result")
Piece = Generator[Step[str], Observation[Any], Result]
Planner = Callable[[Floats], Trajectory]
"""From the joint positions at which the arm rests."""

_TARE_SECONDS = 0.2
_STRAIGHT_SPEED = 0.15


class Motions:
    """Use each method with `yield from`. A cancel raises SkillError, on which the supervisor halts the arm."""

    def __init__(self, first: Observation[Any]) -> None:
        self.seen = first

    def step(self, step: Step[str]) -> Piece[None]:
        if self.seen.cancelled:
            raise SkillError(Code.CANCELLED, "cancelled; the arm was halted")
        self.seen = yield step

    def compute(self, phase: str, work: Callable[[], Result]) -> Piece[Result]:
        """Do slow work while the arm stays supervised."""
        yield from self.step(Step(phase, compute=work))
        return cast(Result, self.seen.computed)

    def move(self, plan: Planner, max_force: float | None = None) -> Piece[None]:
        """Plan, then move. With `max_force`, a larger change of force than that halts the arm, as does losing it."""
        start = self.seen.joints.positions
        trajectory = yield from self.compute("planning", lambda: plan(start))
        tare = np.zeros(3) if max_force is None else (yield from self._tare())
        yield from self.step(Step("moving", trajectory))
        while self.seen.moving:
            if max_force is not None and (force := np.linalg.norm(self._force() - tare)) > max_force:
                raise SkillError(Code.CONTACT, f"halted by a force of {force:.1f} N")
            yield from self.step(Step("moving"))

    def grip(self, grip: Grip, watch: Callable[[], None] = lambda: None) -> Piece[None]:
        """`watch` is called at each tick, and may raise SkillError."""
        yield from self.step(Step("gripping", grip=grip))
        while self.seen.moving:
            watch()
            yield from self.step(Step("gripping"))

    def _tare(self) -> Piece[Floats]:
        """An untouched arm reads a newton or two, which depends on its pose."""
        began, forces = self.seen.time, []
        while self.seen.time < began + _TARE_SECONDS:
            forces.append(self._force())
            yield from self.step(Step("taring"))
        return np.asarray(np.mean(forces, axis=0))

    def _force(self) -> Floats:
        if self.seen.wrench is None:
            raise SkillError(Code.NO_WRENCH, "the driver gives no valid wrench, so the motion cannot be guarded")
        return self.seen.wrench[:3]


def to_joints(model: CollisionModel, goal: Floats) -> Planner:
    return lambda start: time_waypoints(plan_path(model, start, goal), model.arm)


def to_pose(model: CollisionModel, base_T_tool: Floats) -> Planner:
    wanted = [terms.pose(base_T_tool, model.cell.tool.matrix())]
    return lambda start: time_waypoints(plan_to(model, start, wanted), model.arm)


def straight_to(model: CollisionModel, base_T_tool: Floats, speed: float = _STRAIGHT_SPEED) -> Planner:
    """`speed` bounds the tool's, in m/s."""

    def plan(start: Floats) -> Trajectory:
        present = model.tool_pose(start)
        metres = float(np.linalg.norm(base_T_tool[:3, 3] - present[:3, 3]))
        return time_paths(
            [plan_cartesian(model, line(present, base_T_tool), start)], model.arm, speed / (metres + 1e-9)
        )

    return plan


def move_skill(plan: Planner, max_force: float | None = None) -> Skill[Any, str]:
    def steps(first: Observation[Any]) -> Steps[str, Any]:
        yield from Motions(first).move(plan, max_force)
        return "the arm has arrived"

    return steps


def grip_skill(grip: Grip) -> Skill[Any, str]:
    def steps(first: Observation[Any]) -> Steps[str, Any]:
        yield from Motions(first).grip(grip)
        return "the fingers hold an object" if grip.force else "the fingers have arrived"

    return steps
