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

    def check_free(self, seen: Observation[Any]) -> None:
        """At each tick until contact may begin. The last ticks, at rest, give the tare. Raises SkillError."""
        force = self._efforts.learn(seen.joints)
        if seen.wrench is None:
            self._untouched.clear()
        else:
            self._untouched.append(seen.wrench[:3])
            self._first = seen.wrench[:3] if self._first is None else self._first
            force = float(np.linalg.norm(seen.wrench[:3] - self._first))
        self._judge(seen, force, _COLLISION)

    def follow(self, trajectory: Trajectory, sent: float) -> None:
        self._spline, self._sent = trajectory.spline(), sent

    def check(self, seen: Observation[Any], limit: float) -> None:
        """Raises SkillError."""
        force = self._efforts.force(seen.joints)
        if seen.wrench is not None and self._untouched:
            force = float(np.linalg.norm(seen.wrench[:3] - np.mean(self._untouched, axis=0)))
        self._judge(seen, force, limit)

    def _judge(self, seen: Observation[Any], force: float | None, limit: float) -> None:
        if force is None:
            raise unguarded()
        self.force = force
        if force > limit:
            raise SkillError(Code.CONTACT, f"halted by a force of {force:.0f} N")
        expected = self._spline(np.clip(seen.joints.time - self._sent - _LAGS, 0, self._spline.x[-1]))
        *path, tool = self._chain.tip(np.vstack([expected, seen.joints.positions])) @ np.append(self._tool, 1)
        if (off := np.linalg.norm(path - tool, axis=1).min()) > MAX_DEFLECTION:
            raise SkillError(Code.CONTACT, f"halted with the tool pushed {1000 * off:.0f} mm off its path")


def unguarded() -> SkillError:
    return SkillError(Code.NO_WRENCH, "the driver gives neither a wrench nor joint efforts, so force cannot be limited")
