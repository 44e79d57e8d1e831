"""Look, plan, grasp, open in stages, and let go."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from perception_core.arm.collision.model import CollisionModel
from perception_core.arm.gripper import WIDTH_TOLERANCE, Grip
from perception_core.arm.guard import ForceGuard, unguarded
from perception_core.arm.motions import Motions, Piece
from perception_core.arm.skill import Observation, Step, Steps
from perception_core.arm.trajectory import Trajectory
from perception_core.articulation.motion import Hinge, Motion
from perception_core.articulation.opening.looking import Shot, Sighting, find_target, look_back
from perception_core.articulation.opening.planning import Plan, joined, plan_retreat, plan_stage
from perception_core.articulation.opening.refinement import refined
from perception_core.articulation.opening.target import Target
from perception_core.articulation.opening.ways import plan_any_way
from perception_core.articulation.task import Task
from perception_core.errors import InputError
from perception_core.geometry import Floats, inverse, moved, transform
from perception_core.outcome import Code, SkillError

DEFAULT_MAX_FORCE, DEFAULT_GRIP_FORCE = 20.0, 30.0
MOST_FORCE = 60.0
_STAGES = (0.1, 0.22, 0.36, 0.52, 0.68, 0.84, 1.0)
"""Shares of the opening. The first are short, since a wrong axis shows by then and has built little force."""
_TAB_SWING, _HANDLE_SWING, _MOST_SWING = np.radians([150, 123, 175])
"""A cover falls open from the first. Past the second, few arms can reach around a door."""
_FINGER_ROOM, _RELEASE, _SLIPPED = 0.04, 0.014, 0.002
_REST_SECONDS = 0.25
_STAYS_OPEN = 0.7


class Opening:
    """One run. Its public attributes say how far it has come.

    A failure while the part is held halts the arm and keeps the grip, since a lid would fall.
    """

    def __init__(
        self,
        model: CollisionModel,
        task: Task,
        sight: Sighting,
        opening: float = 0.0,
        max_force: float = DEFAULT_MAX_FORCE,
        grip_force: float = DEFAULT_GRIP_FORCE,
    ) -> None:
        """With no `opening` it goes as far as the demonstration did, within what a hand can follow."""
        most = min(task.model.range, _MOST_SWING) if task.model.type == "revolute" else task.model.range
        if not 0 <= opening <= most:
            raise InputError(f"the opening must be between 0 and {most:.3f}, in radians or metres")
        if not 0 < max_force <= MOST_FORCE:
            raise InputError(f"max_force must be above 0 and at most {MOST_FORCE:g} N")
        Grip(task.grasp.thickness, grip_force).check(gripper := model.arm.profile.gripper)
        assert gripper is not None
        self._model, self._task, self._sight, self._gripper = model, task, sight, gripper
        self._asked, self._max_force, self._grip_force = opening, max_force, grip_force
        self.guard = ForceGuard(model.arm.chain, model.cell.tool.matrix())
        self.target: Target | None = None
        self.plan: Plan | None = None
        self.motion: Motion | None = None
        """The target's, as refined so far."""
        self.opened = 0.0

    def __call__(self, first: Observation[Shot]) -> Steps[str, Shot]:
        self._do = do = Motions(first)
        if first.wrench is None and first.joints.efforts is None:
            raise unguarded()
        self.target = target = yield from find_target(do, self._sight)
        self.motion, start = target.motion, do.seen.joints.positions
        self.plan = plan = yield from do.compute("planning", partial(self._plan, target, start))
        yield from do.step(Step("planning", plan.whole, rehearsal=True))

        yield from self._ready_fingers(target)
        leg: Plan | None = plan
        while leg is not None:
            yield from self._travel(joined(leg, leg.transit, do.seen.joints.positions))
            yield from self._guarded("approaching", leg.approach)
            yield from self._close(target)
            yield from self._open(leg)
            done = f"opened by {self._task.model.in_words(self.opened)}"
            if target.would_fall(self.opened):
                return f"{done}, and still held, since it would fall shut"
            yield from do.grip(Grip(min((do.seen.grip_width or 0) + _RELEASE, self._gripper.widths[-1])))
            retreat = yield from do.compute("retreating", partial(plan_retreat, leg, do.seen.joints.positions))
            yield from self._guarded("retreating", retreat)
            if leg := leg.following:
                yield from do.grip(Grip(self._finger_room(target)))
        yield from do.grip(Grip(self._gripper.widths[-1]))

        # The arm cannot feel that it only dragged a light book, or that a drawer slid shut again.
        if (seen := (yield from look_back(do, target))) is None:
            return f"{done}, by the arm's own motion"
        if seen < _STAYS_OPEN * self.opened:
            amounts = "went through {}, but the part is open by {}".format(
                *map(self._task.model.in_words, (self.opened, seen))
            )
            raise SkillError(Code.MISSED_TARGET, f"the hand {amounts}; it closed again, or the object was dragged")
        return f"{done}, as the camera confirms"

    def _plan(self, target: Target, start: Floats) -> Plan:
        Grip(target.grasp.thickness, self._grip_force).check(self._gripper)
        shown = self._task.model.range
        if self._asked or not isinstance(target.motion, Hinge):
            return plan_any_way(self._model, target, [self._asked or shown], start)
        swings = (_HANDLE_SWING,) if target.pivot is None else (_TAB_SWING, _HANDLE_SWING)
        return plan_any_way(self._model, target, sorted({min(shown, swing) for swing in swings}, reverse=True), start)

    def _ready_fingers(self, target: Target) -> Piece[None]:
        width, (closed, *_, widest) = self._do.seen.grip_width, self._gripper.widths
        if width is None or closed + _SLIPPED < width < widest - WIDTH_TOLERANCE:
            raise SkillError(Code.BAD_START_POSE, "the fingers may hold something; open them fully, as with /arm/grip")
        # A driver that needs a width takes any closing for a grasp, and fails it when nothing is there.
        if (room := self._finger_room(target)) > width or not self._gripper.needs_width:
            yield from self._do.grip(Grip(room))

    def _finger_room(self, target: Target) -> float:
        return min(target.grasp.thickness + _FINGER_ROOM, self._gripper.widths[-1])

    def _travel(self, transit: Trajectory) -> Piece[None]:
        do = self._do
        self.guard.follow(transit, do.seen.time)
        yield from do.step(Step("moving", transit))
        until = np.inf
        while do.seen.time < until:
            self.guard.check_free(do.seen)
            until = np.inf if do.seen.moving else min(until, do.seen.time + 2 * _REST_SECONDS)
            yield from do.step(Step("moving"))

    def _close(self, target: Target) -> Piece[None]:
        do, width = self._do, target.grasp.thickness if self._gripper.needs_width else None
        try:
            yield from do.grip(Grip(width, self._grip_force), lambda: self.guard.check(do.seen, self._max_force))
        except SkillError as error:
            if error.code != Code.GRIP_FAILED:
                raise
            raise SkillError(Code.NO_GRASP, f"{error}; is the tab or handle beside the marker?") from error

    def _open(self, plan: Plan) -> Piece[None]:
        target = plan.target
        do, closed, held = self._do, self._tool(), self._do.seen.grip_width or 0.0
        tool_T_anchor = transform(moved(inverse(plan.base_T_grasp), target.anchor))
        path = [closed @ tool_T_anchor]

        def watch() -> None:
            if (width := do.seen.grip_width) is None or width < held - _SLIPPED:
                cause = "the gripper is silent" if width is None else "the part slipped from the fingers"
                raise SkillError(Code.LOST_GRIP, f"{cause} after {self._task.model.in_words(self.opened)}")
            path.append(self._tool() @ tool_T_anchor)
            self.opened = target.begun + motion.opening(path[0], path[-1])

        def next_stage(share: float, start: Floats) -> tuple[Motion, Trajectory]:
            motion = refined(target.motion, np.array(path)[:, :3, 3])
            span = motion.opening(path[0], path[-1]), share * plan.opening
            return motion, plan_stage(plan, replace(target, motion=motion), closed, span, start)

        for share in _STAGES:
            motion, stage = yield from do.compute("opening", partial(next_stage, share, do.seen.joints.positions))
            self.motion = motion
            yield from self._guarded("opening", stage, watch)

    def _guarded(self, phase: str, trajectory: Trajectory, watch: Callable[[], None] = lambda: None) -> Piece[None]:
        do = self._do
        self.guard.follow(trajectory, do.seen.time)
        yield from do.step(Step(phase, trajectory))
        while True:
            watch()
            self.guard.check(do.seen, self._max_force)
            if not (do.seen.moving or do.seen.joints.moving):
                return
            yield from do.step(Step(phase))

    def _tool(self) -> Floats:
        return self._model.tool_pose(self._do.seen.joints.positions)
