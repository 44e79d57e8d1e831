"""Stops a motion that meets too much force, whatever the arm's driver can measure."""

from collections import deque
from typing import Any

import numpy as np

from perception_core.arm.chain import Chain
from perception_core.arm.efforts import EffortModel
from perception_core.arm.skill import Observation
from perception_core.arm.trajectory import Trajectory
from perception_core.geometry import Floats
from perception_core.outcome import Code, SkillError

MAX_DEFLECTION = 0.012
_LAGS = np.linspace(0, 0.3, 31)
_TARE_SAMPLES = 10
_COLLISION = 30.0
"""Newtons. A wrench drifts by several across the workspace, and more while the arm speeds up."""


class ForceGuard:
    """It uses the wrench while there is one, and else the joints' efforts. The tool's tracking error always counts."""

    def __init__(self, chain: Chain, flange_T_tool: Floats) -> None:
        self._chain, self._tool, self._efforts = chain, flange_T_tool[:3, 3], EffortModel(chain, flange_T_tool)
        self._untouched: deque[Floats] = deque(maxlen=_TARE_SAMPLES)
        self._first: Floats | None = None
        self.force = 0.0
        """The newest estimate, in newtons."""

    def note_free(self, seen: Observation[Any]) -> None:
        """Call it at each tick until contact may begin. The last ticks, which should be at rest, give the tare."""
        self._efforts.learn(seen.joints)
        if seen.wrench is None:
            self._untouched.clear()
            return
        self._untouched.append(force := seen.wrench[:3])
        self._first = force if self._first is None else self._first
        if (change := np.linalg.norm(force - self._first)) > _COLLISION:
            raise SkillError(Code.CONTACT, f"halted by a force of {change:.0f} N where nothing should be")

    def follow(self, trajectory: Trajectory, sent: float) -> None:
        self._spline, self._sent = trajectory.spline(), sent

    def check(self, seen: Observation[Any], limit: float) -> None:
        """Raises SkillError."""
        estimate = self._efforts.force(seen.joints)
        if seen.wrench is not None and self._untouched:
            self.force = float(np.linalg.norm(seen.wrench[:3] - np.mean(self._untouched, axis=0)))
        elif estimate is not None:
            self.force = estimate
        else:
            raise unguarded()
        if self.force > limit:
            raise SkillError(Code.CONTACT, f"halted by a force of {self.force:.0f} N")
        expected = self._spline(np.clip(seen.joints.time - self._sent - _LAGS, 0, self._spline.x[-1]))
        *path, tool = self._chain.tip(np.vstack([expected, seen.joints.positions])) @ np.append(self._tool, 1)
        if (off := np.linalg.norm(path - tool, axis=1).min()) > MAX_DEFLECTION:
            raise SkillError(Code.CONTACT, f"halted with the tool pushed {1000 * off:.0f} mm off its path")


def unguarded() -> SkillError:
    return SkillError(Code.NO_WRENCH, "the driver gives neither a wrench nor joint efforts, so force cannot be limited")
