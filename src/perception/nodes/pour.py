"""Serves /pour, from the liquid monitor's levels."""

import math
import sys
from typing import Any

from perception_interfaces.action import Pour as PourAction
from perception_interfaces.msg import LiquidLevel
from pydantic import Field

from perception.graphs.arguments import SIM
from perception.ros.arm.node import ArmNode, ArmSettings
from perception.ros.arm.skill_server import SkillAction, SkillServer
from perception.ros.convert import box_from_field, or_nan, to_seconds
from perception.ros.node import ERROR, OK, WARN, Health, run_node
from perception.ros.polled import Polled
from perception_core.arm.collision.model import CollisionModel
from perception_core.liquid.pouring.skill import DEFAULT_MAX_FILL, Pour, PourProgress, PourSetup
from perception_core.liquid.pouring.source import load_source
from perception_core.liquid.pouring.watch import MAX_AGE, LevelSample


class Settings(ArmSettings):
    source: str = Field(SIM, description="The file that describes the vessel in the hand. A real arm needs its own.")
    max_fill: float = Field(DEFAULT_MAX_FILL, gt=0, le=1, description="Higher targets are refused.")

    def cell_files(self) -> dict[str, str]:
        return {**super().cell_files(), "source": self.source}


class PourNode(ArmNode[Settings]):
    def __init__(self) -> None:
        super().__init__("pour", Settings)
        self._levels = Polled(self, LiquidLevel, "liquid/level")
        self._sample: LevelSample | None = None
        action = SkillAction(
            PourAction,
            "pour",
            skill=lambda goal: Pour(self._setup, goal.target_fill),
            feedback=_feedback,
            conclude=lambda goal, outcome, progress: {"final_fill": or_nan(progress and progress.fill)},
            percept=self._newest_level,
        )
        self.servers.append(SkillServer(self, action))

    def build_model(self, bare: CollisionModel) -> CollisionModel:
        self._setup = PourSetup(bare.arm, bare.cell, load_source(self.settings.source), self.settings.max_fill)
        return self._setup.gate().model

    def health(self) -> Health:
        if problem := self.arm_problem():
            return problem
        if (sample := self._newest_level()) is None:
            return Health(WARN, f"waiting for {self._levels.topic}")
        if abs(age := self.client.now() - sample.time) > MAX_AGE:
            return Health(ERROR, f"stale levels on {self._levels.topic}", {"age_s": round(age, 1)})
        return Health(OK, "pouring" if self.busy else "ready to pour")

    def _newest_level(self) -> LevelSample | None:
        for level in self._levels.take():
            fill = level.fill if math.isfinite(level.fill) else None
            taken, box = to_seconds(level.header.stamp), box_from_field(level.cup_box)
            self._sample = LevelSample(taken, fill, level.confidence, box, level.repeated)
        return self._sample


def _feedback(progress: PourProgress | None) -> dict[str, Any]:
    progress = progress or PourProgress("waiting", None, 0.0)
    return {"phase": progress.phase, "fill": or_nan(progress.fill), "tilt": progress.tilt}


def main() -> int:
    return run_node(PourNode)


if __name__ == "__main__":
    sys.exit(main())
