"""Serves /pour, from the liquid monitor's levels."""

import math
import sys
from dataclasses import replace
from typing import Any

import numpy as np
from perception_interfaces.action import Pour as PourAction
from perception_interfaces.msg import LiquidLevel
from pydantic import Field
from visualization_msgs.msg import Marker

from perception.graphs.arguments import SIM
from perception.ros.arm.node import ArmNode, ArmSettings
from perception.ros.arm.skill_server import SkillAction, SkillServer
from perception.ros.convert import box_from_field, or_nan, to_seconds
from perception.ros.fixed_frames import FixedFrames
from perception.ros.markers import cup_marker
from perception.ros.node import ERROR, OK, WARN, Health, run_node
from perception.ros.polled import Polled
from perception_core.arm.collision.model import CollisionModel
from perception_core.errors import InputError
from perception_core.liquid.place import CupPlace
from perception_core.liquid.pouring.placement import cup_shape
from perception_core.liquid.pouring.setup import DEFAULT_MAX_FILL, PourSetup
from perception_core.liquid.pouring.skill import Pour, PourProgress
from perception_core.liquid.pouring.source import load_source
from perception_core.liquid.pouring.volume import fill_for_volume
from perception_core.liquid.pouring.watch import MAX_AGE, LevelSample
from perception_core.outcome import SkillError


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
            skill=lambda goal: Pour(self._setup, _target_fill(goal)),
            feedback=_feedback,
            conclude=lambda goal, outcome, progress: {"final_fill": or_nan(progress and progress.fill)},
            percept=self._newest_level,
            require_ready=self._require_fingers,
        )
        self.servers.append(SkillServer(self, action))
        self._cup_markers = self.create_publisher(Marker, "pour/cup", 1)
        self.every(0.2, self._show_cup)

    def load(self) -> None:
        super().load()
        base, simulated = self.model.arm.profile.base_link, self.settings.robot == SIM
        self._frames = FixedFrames(self, self.model.cell, base, simulated)

    def unload(self) -> None:
        super().unload()
        self._frames.close()

    def build_model(self, bare: CollisionModel) -> CollisionModel:
        self._setup = PourSetup(bare.arm, bare.cell, load_source(self.settings.source), self.settings.max_fill)
        return self._setup.gate().model

    def health(self) -> Health:
        if problem := self.arm_problem():
            return problem
        try:
            self._require_fingers()
        except SkillError as error:
            return Health(WARN, f"waiting for the gripper: {error}")
        if (sample := self._newest_level()) is None:
            return Health(WARN, f"waiting for {self._levels.topic}")
        if abs(age := self.client.now() - sample.time) > MAX_AGE:
            return Health(ERROR, f"stale levels on {self._levels.topic}", {"age_s": round(age, 1)})
        return Health(OK, "pouring" if self.busy else "ready to pour")

    def _newest_level(self) -> LevelSample | None:
        for level in self._levels.take():
            fill = level.fill if math.isfinite(level.fill) else None
            taken, box = to_seconds(level.header.stamp), box_from_field(level.cup_box)
            inner_rows = level.bottom_row - level.rim_row
            sample = LevelSample(
                taken, fill, level.confidence, box, level.repeated, inner_rows if inner_rows > 0 else None
            )
            try:
                self._sample = replace(sample, place=self._place(level))
            except InputError as error:
                self._sample = replace(sample, why_unplaced=str(error))
        return self._sample

    def _place(self, level: LiquidLevel) -> CupPlace:
        centre = np.array([level.rim_centre.x, level.rim_centre.y, level.rim_centre.z, 1])
        if not (level.rim_radius > 0 and level.cup_height > 0 and np.isfinite(centre).all()):
            raise InputError(level.why_unplaced or "the level has no position")
        return CupPlace((self._frames.pose(level.header.frame_id) @ centre)[:3], level.rim_radius, level.cup_height)

    def _require_fingers(self) -> None:
        if self._setup.grip_width is not None:
            self.client.grip_width()

    def _show_cup(self) -> None:
        if self.active and self._cup_markers.get_subscription_count():
            sample = self._newest_level()
            seen = sample.place if sample and abs(self.client.now() - sample.time) < MAX_AGE else None
            self._cup_markers.publish(cup_marker(seen and cup_shape(seen), self.model.arm.profile.base_link))


def _target_fill(goal: PourAction.Goal) -> float:
    if not goal.target_ml:
        return float(goal.target_fill)
    if goal.target_fill:
        raise InputError("give target_fill or target_ml, not both")
    return fill_for_volume(goal.target_ml, goal.cup_height, goal.cup_diameters)


def _feedback(progress: PourProgress | None) -> dict[str, Any]:
    progress = progress or PourProgress("waiting", None, 0.0)
    return {"phase": progress.phase, "fill": or_nan(progress.fill), "tilt": progress.tilt}


def main() -> int:
    return run_node(PourNode)


if __name__ == "__main__":
    sys.exit(main())
