"""Pour to a target fill by sight."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from perception_core.arm.gripper import WIDTH_TOLERANCE
from perception_core.arm.skill import Observation, Step, Steps
from perception_core.arm.trajectory import Trajectory
from perception_core.geometry import Floats, lean
from perception_core.liquid.pouring.flow import FlowControl
from perception_core.liquid.pouring.placement import PourPlan, chosen_cup, plan_pour, require_upright
from perception_core.liquid.pouring.progress import Progress
from perception_core.liquid.pouring.setup import PourSetup
from perception_core.liquid.pouring.watch import LevelSample, LevelWatch
from perception_core.liquid.pouring.weir import CupSize, Vessel
from perception_core.outcome import Code, SkillError

TOLERANCE = 0.03
"""A pour succeeds when the settled level, as the camera sees it, is this near the target."""

_WORTH_STARTING = 0.02
_FIRST_SHORTFALL = 0.012
"""Running water is read less exactly than still, so the first stop aims this far short."""
_TOP_UPS, _TOP_UP_SHARE, _NEAR_ENOUGH = 5, 0.9, 0.0015
_LARGEST_TOP_UP = 0.08
_LOOK_SECONDS = (0.5, 3.0)
_SETTLE_SECONDS = 1.7
_COMMAND_PERIOD = 0.2
# Each command tilts for only this long before it turns back, which bounds what a dead node can pour.
_COMMAND_SECONDS = 0.4
_UNSEEN_CUP, _SEEN_DOUBT = CupSize(300.0, 0.45), 0.25
_INNER_SHARE = 0.7
"""Of the cylinder around a glass, about this much holds water."""


@dataclass(frozen=True)
class PourProgress:
    phase: str
    """looking, planning, carrying, pouring, settling or returning."""
    fill: float | None
    tilt: float


Phase = Generator[Step[PourProgress], Observation[LevelSample], None]


class Pour:
    """The skill: call it with the first observation. However it ends, it tilts the source back first."""

    def __init__(self, setup: PourSetup, target_fill: float) -> None:
        """Raises SkillError for a target that cannot be poured."""
        if not 0 < target_fill <= 1:
            raise SkillError(
                Code.INVALID_GOAL,
                f"target_fill is {target_fill:g}; give a share of the cup's height between 0 and 1, such as 0.5",
            )
        if target_fill > setup.max_fill:
            raise SkillError(
                Code.INVALID_GOAL, f"target_fill {target_fill:g} risks overflow; max_fill allows {setup.max_fill:g}"
            )
        self._setup, self._target = setup, target_fill
        self._flange_T_lip = setup.source.lip.matrix()
        self._watch, self._tilt, self._commanded = LevelWatch(), 0.0, -np.inf

    def __call__(self, first: Observation[LevelSample]) -> Steps[PourProgress, LevelSample]:
        self._seen = first
        require_upright(self._base_T_lip())
        yield from self._look()
        carry = yield from self._plan()
        if (fill := self._watch.level()) > self._target + TOLERANCE:
            raise SkillError(Code.ALREADY_FULLER, f"the cup already holds {fill:.3f}; nothing was poured")
        if self._target - fill > _WORTH_STARTING:
            yield from self._go_to_cup(carry)
            self._deadline = self._seen.time + self._setup.time_limit
            try:
                yield from self._fill()
            except SkillError:
                yield from self._go_upright()
                raise
            fill = self._watch.level()
            yield from self._go_upright()
        yield from self._step("settling", fill=fill)
        message = f"the cup holds {fill:.3f} for a target of {self._target:g}"
        if abs(fill - self._target) > TOLERANCE:
            raise SkillError(Code.MISSED_TARGET, message)
        return message

    def _plan(self) -> Generator[Step[PourProgress], Observation[LevelSample], Trajectory | None]:
        """Returns the way to the cup."""
        setup, start = self._setup, self._seen.joints.positions
        self._watch.anchor()
        seen, why_unseen = self._watch.place()
        cup = chosen_cup(setup, seen, why_unseen)
        self._cup = _UNSEEN_CUP
        if seen is not None:
            self._cup = CupSize(1e6 * _INNER_SHARE * np.pi * seen.rim_radius**2 * seen.height, _SEEN_DOUBT)
        yield from self._step("planning", compute=lambda: (plan_pour(setup, start, cup), Vessel(setup.source)))
        plan: PourPlan
        plan, self._vessel = self._seen.computed
        self._tilter = plan.tilter
        yield from self._step("planning", plan.whole(), rehearsal=True)
        return plan.carry

    def _go_to_cup(self, carry: Trajectory | None) -> Phase:
        if payload := self._setup.source.payload():
            yield from self._step("planning", payload=payload)
        if carry is not None:
            self._check_orders_and_grip()
            # The source is upright, so a halt is safe here. It may hide the cup on its way.
            yield from self._step("carrying", carry)
            while self._seen.moving:
                self._check_orders_and_grip()
                yield from self._step("carrying")
        yield from self._look()

    def _fill(self) -> Phase:
        """Ends with the level settled, and the source tilted short of pouring."""
        self._flow = FlowControl(self._vessel, self._tilter, self._watch, self._cup)
        self._progress = Progress(self._vessel, self._watch.level(), self._watch.noise(), self._cup.millilitres)
        aim = self._target - _FIRST_SHORTFALL
        for _ in range(1 + _TOP_UPS):
            yield from self._pour(aim)
            yield from self._pause()
            shortfall = self._target - self._watch.level()
            # Far short, the camera contradicts what it saw a moment before, and more water would be a guess.
            if not _NEAR_ENOUGH < shortfall <= _LARGEST_TOP_UP:
                return
            aim = self._target - (1 - _TOP_UP_SHARE) * shortfall

    def _pour(self, aim: float) -> Phase:
        while True:
            now = self._check_flow()
            # The plain trend overrules an estimate that has gone astray.
            if self._flow.final_fill(now) >= aim or self._watch.trend(now) > self._target + _FIRST_SHORTFALL:
                return
            yield from self._tilting("pouring", lambda now: self._command(now, self._flow.tilt_rate(now, aim)))

    def _pause(self) -> Phase:
        began, self._commanded = self._seen.time, -np.inf
        tilt = self._flow.pause_tilt(began)
        while self._check_flow() < began + _SETTLE_SECONDS:
            yield from self._tilting("settling", lambda now: self._tilter.go_to(now, tilt, _COMMAND_SECONDS))
        self._flow.settled(self._watch.level())

    def _command(self, now: float, rate: float) -> Trajectory:
        return self._tilter.command(now, rate, _COMMAND_SECONDS)

    def _tilting(self, phase: str, command: Callable[[float], Trajectory]) -> Phase:
        now, trajectory = self._seen.time, None
        if now >= self._commanded + _COMMAND_PERIOD:
            self._commanded, trajectory = now, command(now)
        yield from self._step(phase, trajectory, runs_out=True)

    def _go_upright(self) -> Phase:
        if self._seen.moving:
            yield from self._step("returning", self._tilter.go_upright(self._seen.time), runs_out=True)
        while self._seen.moving:
            yield from self._step("returning")

    def _look(self) -> Phase:
        """Watch still water for a moment, and longer if the level is not clear by then."""
        began = self._seen.time
        while (problem := self._watch.problem(self._seen.time)) or self._seen.time < began + _LOOK_SECONDS[0]:
            self._check_orders_and_grip()
            if problem and self._seen.time > began + _LOOK_SECONDS[1]:
                raise problem
            yield from self._step("looking")
        self._check_orders_and_grip()

    def _check_flow(self) -> float:
        now = self._check_all()
        self._flow.observe(now, self._tilt)
        self._progress.check(now, self._tilter.tilt(now), self._watch.level())
        return now

    def _check_all(self) -> float:
        """Raises SkillError unless the source may stay tilted. Returns the time."""
        now = self._seen.time
        self._check_orders_and_grip()
        if problem := self._watch.problem(now):
            raise problem
        if now > self._deadline:
            raise SkillError(Code.TIMEOUT, f"the target was not reached in {self._setup.time_limit:g} s")
        return now

    def _check_orders_and_grip(self) -> None:
        if self._seen.cancelled:
            raise SkillError(Code.CANCELLED, "cancelled; the source is upright")
        wanted, width = self._setup.grip_width, self._seen.grip_width
        if wanted is not None and width is None:
            raise SkillError(Code.GRIP_FAILED, "the gripper reports no width, so the grip is unknown; start its driver")
        if wanted is not None and width is not None and not abs(width - wanted) <= WIDTH_TOLERANCE:
            raise SkillError(
                Code.GRIP_FAILED,
                f"the fingers are {1000 * width:.0f} mm apart, but hold the source at {1000 * wanted:.0f} mm",
            )

    def _base_T_lip(self) -> Floats:
        return self._setup.arm.chain.tip(self._seen.joints.positions) @ self._flange_T_lip

    def _step(self, phase: str, trajectory: Trajectory | None = None, fill: float | None = None, **more: Any) -> Phase:
        now = self._seen.time
        if fill is None and self._watch.problem(now) is None:
            fill = min(1.0, self._watch.trend(now)) if phase == "pouring" else self._watch.level()
        self._seen = yield replace(Step(PourProgress(phase, fill, self._tilt), trajectory), **more)
        self._watch.add(self._seen.percept)
        self._tilt = lean(self._base_T_lip())
