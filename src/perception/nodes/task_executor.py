"""Serves /execute_constrained_task."""

import sys
from contextlib import suppress
from typing import Any

from geometry_msgs.msg import PoseStamped
from perception_interfaces.action import ExecuteConstrainedTask
from sensor_msgs.msg import Image
from visualization_msgs.msg import MarkerArray

from perception.graphs.arguments import SIM
from perception.ros.arm.node import ArmNode, ArmSettings
from perception.ros.arm.skill_server import SkillAction, SkillServer
from perception.ros.convert import image_message, or_nan
from perception.ros.fixed_frames import cell_poses
from perception.ros.markers import LATCHED, pose_message
from perception.ros.newest import NewestWorker
from perception.ros.node import OK, Health, run_node
from perception.ros.opening_markers import opening_markers
from perception.ros.task_camera import TaskCamera, TaskSettings
from perception_core.articulation.opening.sighting import Sight
from perception_core.articulation.opening.skill import Opening
from perception_core.articulation.outline.detectors import make_detector
from perception_core.articulation.overlay import draw_target
from perception_core.articulation.task import load_task, tasks_dir
from perception_core.camera.assembler import RgbdPair
from perception_core.errors import FrameError, InputError
from perception_core.outcome import Code, SkillError


class Settings(TaskSettings, ArmSettings):
    pass


class TaskExecutor(ArmNode[Settings]):
    def __init__(self) -> None:
        super().__init__("task_executor", Settings)
        self._skill: Opening | None = None
        self._shown: tuple[object, ...] = ()
        self._overlays = self.create_publisher(Image, "constrained_task/overlay", 1)
        self._plans = self.create_publisher(MarkerArray, "constrained_task/plan", LATCHED)
        self._drawer: NewestWorker[RgbdPair] = NewestWorker(self._draw)
        action = SkillAction(
            ExecuteConstrainedTask,
            "execute_constrained_task",
            skill=self._begin,
            feedback=self._feedback,
            conclude=self._conclude,
            percept=self._newest,
            require_ready=self._require_ready,
        )
        self.servers.append(SkillServer(self, action))

    def load(self) -> None:
        settings = self.settings
        if settings.robot != SIM and (settings.from_bag or settings.camera == SIM):
            raise InputError("a real robot cannot be guided by a bag or the simulated camera; name a live camera")
        self._detector = make_detector(settings.detector)
        super().load()
        try:
            self._camera = TaskCamera(self, self._base, cell_poses(self.model.cell), self._offer)
        except Exception:
            super().unload()
            raise

    def unload(self) -> None:
        super().unload()
        self._camera.close()

    def health(self) -> Health:
        ready = Health(OK, "opening" if self.busy else "ready to open")
        return self.arm_problem() or self._camera.problem() or ready

    @property
    def _base(self) -> str:
        return self.model.arm.profile.base_link

    def _begin(self, goal: ExecuteConstrainedTask.Goal) -> Opening:
        task = load_task(goal.task, tasks_dir(self.settings.tasks))
        sight = Sight(task, self._detector, goal.marker)
        self._skill = Opening(self.model, task, sight, goal.opening, goal.max_force, goal.grip_force)
        self._goal = goal
        self._camera.begin()
        return self._skill

    def _newest(self) -> RgbdPair | None:
        return self._camera.newest()

    def _require_ready(self) -> None:
        if self.client.gripper is not None:
            self.client.gripper.require_ready()
        if (problem := self._camera.problem()) or self._camera.newest() is None:
            raise SkillError(Code.CAMERA_LOST, problem.message if problem else "no RGB-D frame has arrived")

    def _feedback(self, phase: str | None) -> dict[str, Any]:
        assert self._skill is not None
        self._show_plan(self._skill)
        return {"phase": phase or "waiting", "opened": self._skill.opened, "force": self._skill.guard.force}

    def _conclude(self, goal: ExecuteConstrainedTask.Goal, *_: object) -> dict[str, Any]:
        # A goal that was refused has no skill of its own.
        if (skill := self._skill) is None or goal is not self._goal:
            return {"radius": or_nan(None)}
        self._camera.end()
        self._show_plan(skill)
        frame = PoseStamped()
        if target := skill.target:
            frame.header.frame_id, frame.pose = self._base, pose_message(target.base_T_frame)
        return {"opened": skill.opened, "frame": frame, "radius": or_nan(target.radius if target else None)}

    def _show_plan(self, skill: Opening) -> None:
        state = (skill.target, skill.plan, skill.motion)
        if not self._shown or any(now is not then for now, then in zip(state, self._shown, strict=True)):
            self._shown = state
            self._plans.publish(opening_markers(skill, self._base))

    def _offer(self, pair: RgbdPair) -> None:
        if self._overlays.get_subscription_count():
            self._drawer.offer(pair)

    def _draw(self, pair: RgbdPair) -> None:
        with suppress(FrameError):  # A goal would name it.
            frame, skill = pair.frame(), self._skill
            picture = frame.rgb
            if skill and skill.target and skill.motion:
                picture = draw_target(frame, skill.target, skill.motion, skill.plan.total if skill.plan else 0)
            self._overlays.publish(image_message(picture, pair.header))


def main() -> int:
    return run_node(TaskExecutor)


if __name__ == "__main__":
    sys.exit(main())
