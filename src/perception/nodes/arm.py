"""Serves /arm/move and /arm/grip: planned motion around the cell and a live point cloud."""

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from perception_interfaces.action import Grip as GripAction
from perception_interfaces.action import MoveArm
from pydantic import Field

from perception.ros.arm.node import ArmNode, ArmSettings
from perception.ros.arm.obstacles import LiveObstacles
from perception.ros.arm.skill_server import SkillAction, SkillServer
from perception.ros.convert import pose_matrix
from perception.ros.node import OK, WARN, Health, run_node
from perception_core.arm import motions
from perception_core.arm.collision.model import CollisionModel
from perception_core.arm.collision.shapes import Shape
from perception_core.arm.gripper import Grip
from perception_core.arm.skill import Skill
from perception_core.arm.supervisor import Outcome
from perception_core.arm.trajectory import Trajectory
from perception_core.errors import InputError
from perception_core.geometry import Floats
from perception_core.outcome import Code, SkillError


class Settings(ArmSettings):
    cloud_topic: str = Field("", description="A PointCloud2 topic whose points each plan avoids. Empty for none.")


class ArmServer(ArmNode[Settings]):
    def __init__(self) -> None:
        super().__init__("arm", Settings)
        self._obstacles: LiveObstacles | None = None
        move = SkillAction(MoveArm, "arm/move", self._move, require_ready=self._require_cloud)
        grip = SkillAction(GripAction, "arm/grip", self._grip, conclude=self._gripped, require_ready=self._require_hand)
        self.servers += [SkillServer(self, move), SkillServer(self, grip)]

    def start(self) -> None:
        if self.settings.cloud_topic:
            self._obstacles = LiveObstacles(self, self.settings.cloud_topic)

    def stop(self) -> None:
        super().stop()
        if self._obstacles is not None:
            self._obstacles.close()
            self._obstacles = None

    def health(self) -> Health:
        try:
            self._require_cloud()
        except SkillError as error:
            return self.arm_problem() or Health(WARN, str(error))
        return self.arm_problem() or Health(OK, "moving" if self.busy else "ready to move")

    def _require_cloud(self) -> None:
        if self._obstacles is not None:
            self._obstacles.points()

    def _require_hand(self) -> None:
        if self.client.gripper is not None:
            self.client.gripper.require_ready()

    def _move(self, goal: MoveArm.Goal) -> Skill[Any, str]:
        model, obstacles = self.model, self._obstacles
        if sum(map(bool, (goal.target, goal.pose, goal.joints))) != 1:
            raise InputError("give exactly one of target, pose and joints")
        if not 0 <= goal.max_force < math.inf:
            raise InputError("max_force must be 0, for no guard, or a positive number of newtons")
        planner: Callable[[CollisionModel, Floats], motions.Planner]
        if goal.joints or (goal.target == "home" and "home" not in model.cell.targets):
            if goal.straight:
                raise InputError("a straight move needs a pose or one of the cell's targets")
            planner, end = motions.to_joints, model.arm.chain.checked(goal.joints or model.arm.profile.home)
        else:
            planner = motions.straight_to if goal.straight else motions.to_pose
            if goal.target:
                end = model.cell.target(goal.target)
            else:
                end = pose_matrix(goal.pose[0].position, goal.pose[0].orientation)

        def plan(start: Floats) -> Trajectory:
            cloud = obstacles.points() if obstacles else np.empty((0, 3))
            return planner(CollisionModel(model.arm, model.cell, model.held, cloud), end)(start)

        return motions.move_skill(plan, goal.max_force or None)

    def _grip(self, goal: GripAction.Goal) -> Skill[Any, str]:
        if not 0 <= goal.object_radius < 1:
            raise InputError("object_radius must be between 0 and 1 m")
        grip = Grip(None if goal.force and not goal.width else goal.width, goal.force)
        grip.check(self.model.arm.profile.gripper)
        return motions.grip_skill(grip)

    def _gripped(self, goal: GripAction.Goal, outcome: Outcome, _: object) -> dict[str, Any]:
        if outcome.code == Code.SUCCESS and not goal.plan_only:
            cell, radius = self.model.cell, goal.object_radius if goal.force else 0
            held = [Shape(position=cell.tool.position, sphere=radius)] if radius else []
            self.model = CollisionModel(self.model.arm, cell, held)
        return {}


def main() -> int:
    return run_node(ArmServer)


if __name__ == "__main__":
    sys.exit(main())
