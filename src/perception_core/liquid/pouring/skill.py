"""Pour to a target fill by sight."""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from perception_core.arm.cell import Cell, load_cell
from perception_core.arm.collision.model import CollisionModel
from perception_core.arm.gate import SafetyGate
from perception_core.arm.profile import Arm, load_arm
from perception_core.arm.skill import Observation, Step, Steps
from perception_core.arm.trajectory import Trajectory
from perception_core.geometry import Floats
from perception_core.liquid.pouring.flow import FlowControl
from perception_core.liquid.pouring.placement import require_placed
from perception_core.liquid.pouring.source import Source, load_source
from perception_core.liquid.pouring.tilt import Tilter
from perception_core.liquid.pouring.watch import LevelSample, LevelWatch
from perception_core.outcome import Code, SkillError

DEFAULT_MAX_FILL = 0.9
TOLERANCE = 0.03
"""A pour succeeds when the settled level, as the camera sees it, is this near the target."""

_NEAR_ENOUGH = 0.02
_LARGEST_TOP_UP = 0.08
_LOOK_SECONDS = (0.5, 3.0)
_SETTLE_SECONDS = 1.0
_COMMAND_PERIOD = 0.2
# Each command tilts for only this long before it turns back, which bounds what a dead node can pour.
_COMMAND_SECONDS = 0.4
_TIME_LIMIT = 120.0


@dataclass(frozen=True)
class PourProgress:
    phase: str
    """looking, pouring, returning or settling."""
    fill: float | None
    tilt: float


@dataclass(frozen=True)
class PourSetup:
    arm: Arm
    cell: Cell
    source: Source
    max_fill: float = DEFAULT_MAX_FILL

    def __post_init__(self) -> None:
        self.rim_centre()  # A cell with no cup fails now, not at the first goal.

    @classmethod
    def load(cls, robot: str, cell: str, source: str) -> "PourSetup":
        """From shipped profiles' names, or files."""
        return cls(load_arm(robot), load_cell(cell), load_source(source))

    def gate(self) -> SafetyGate:
        return SafetyGate(CollisionModel(self.arm, self.cell, [self.source.shape()]))

    def rim_centre(self) -> Floats:
        return self.cell.target("cup")[:3, 3]


_Phase = Generator[Step[PourProgress], Observation[LevelSample], None]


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
        self._watch = LevelWatch()

    def __call__(self, first: Observation[LevelSample]) -> Steps[PourProgress, LevelSample]:
        self._seen, setup = first, self._setup
        base_T_lip = setup.arm.chain.tip(first.joints.positions) @ setup.source.lip.matrix()
        require_placed(setup.source, base_T_lip, setup.rim_centre())
        self._tilter = Tilter(setup.arm, setup.source, first.joints.positions)
        self._seen = yield Step(PourProgress("looking", None, 0.0), self._tilter.whole_sweep(), rehearsal=True)
        yield from self._look("looking", _LOOK_SECONDS[0])
        if (fill := self._watch.level()) > self._target + TOLERANCE:
            raise SkillError(Code.ALREADY_FULLER, f"the cup already holds {fill:.3f}; nothing was poured")
        self._watch.anchor()
        flow = FlowControl(setup.source, self._tilter, fill, self._target)
        # A pour that stops a little short, as it can in a small cup, is topped up once. Far short, the camera
        # contradicts what it saw a moment before, and more water would be a guess.
        for largest_shortfall in (np.inf, _LARGEST_TOP_UP):
            if not _NEAR_ENOUGH < self._target - self._watch.level() <= largest_shortfall:
                break
            try:
                yield from self._pour(flow)
            except SkillError:
                yield from self._go_upright()
                raise
            yield from self._go_upright()
            yield from self._look("settling", _SETTLE_SECONDS)
        message = f"the cup holds {self._watch.level():.3f} for a target of {self._target:g}"
        if abs(self._watch.level() - self._target) > TOLERANCE:
            raise SkillError(Code.MISSED_TARGET, message)
        return message

    def _look(self, phase: str, seconds: float) -> _Phase:
        """Watch still water for `seconds`, and longer if the level is not clear by then."""
        began = self._seen.time
        while (problem := self._watch.problem(self._seen.time)) or self._seen.time < began + seconds:
            self._stop_if_cancelled()
            if problem and self._seen.time > began + _LOOK_SECONDS[1]:
                raise problem
            yield from self._step(phase)
        yield from self._step(phase)

    def _pour(self, flow: FlowControl) -> _Phase:
        began, commanded = self._seen.time, -np.inf
        while True:
            now = self._seen.time
            self._stop_if_cancelled()
            if problem := self._watch.problem(now):
                raise problem
            if now > began + _TIME_LIMIT:
                raise SkillError(Code.TIMEOUT, f"the target was not reached in {_TIME_LIMIT:g} s")
            if (tilt_rate := flow.tilt_rate(now, *self._watch.trend(now))) is None:
                return
            flow.check_progress(now, self._watch.level())
            if now < commanded + _COMMAND_PERIOD:
                yield from self._step("pouring")
            else:
                commanded = now
                yield from self._step("pouring", self._tilter.command(now, tilt_rate, _COMMAND_SECONDS))

    def _go_upright(self) -> _Phase:
        if self._seen.moving:
            yield from self._step("returning", self._tilter.go_upright(self._seen.time))
        while self._seen.moving:
            yield from self._step("returning")

    def _stop_if_cancelled(self) -> None:
        if self._seen.cancelled:
            raise SkillError(Code.CANCELLED, "cancelled; the source is upright")

    def _step(self, phase: str, trajectory: Trajectory | None = None) -> _Phase:
        now, fill = self._seen.time, None
        if self._watch.problem(now) is None:
            fill = self._watch.level() if phase in ("looking", "settling") else min(1.0, self._watch.trend(now)[0])
        self._seen = yield Step(PourProgress(phase, fill, self._tilter.tilt(now)), trajectory, runs_out=True)
        self._watch.add(self._seen.percept)
