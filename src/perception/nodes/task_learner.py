"""Serves /learn_constrained_task. It needs a depth camera and no arm."""

import math
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from perception_interfaces.action import LearnConstrainedTask
from pydantic import Field
from rclpy.action.server import ServerGoalHandle
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from perception.graphs.arguments import SIM
from perception.ros import bag_topics
from perception.ros.actions import LINGER_SECONDS, code_of, end_goal, serve_action
from perception.ros.arm.names import driver_name
from perception.ros.convert import image_message, or_nan
from perception.ros.fixed_frames import cell_poses
from perception.ros.markers import LATCHED
from perception.ros.newest import NewestWorker
from perception.ros.node import OK, Health, ManagedNode, run_node
from perception.ros.task_camera import TaskCamera, TaskSettings
from perception.ros.transforms import MOVING_TOPIC, STATIC_TOPIC, LiveTransforms
from perception_core.arm.cell import load_cell
from perception_core.arm.profile import load_profile
from perception_core.articulation.learning.learner import Lesson, learn
from perception_core.articulation.learning.recording import MAX_SECONDS, Recording
from perception_core.articulation.outline.detectors import make_detector
from perception_core.articulation.overlay import draw_lesson
from perception_core.articulation.task import SUFFIXES, save_task, task_path, tasks_dir
from perception_core.camera.assembler import RgbdPair
from perception_core.errors import FrameError, InputError
from perception_core.files import require_new
from perception_core.outcome import Code, SkillError

_FEEDBACK_PERIOD = 0.1
_SILENCE_SECONDS = 3.0


class Settings(TaskSettings):
    robot: str = Field("fr3", description="The arm's profile. Only its base link is used, to tell which way is up.")
    cell: str = Field(SIM, description="The cell file, which may give the camera's pose.")
    camera_timeout: float = Field(5.0, gt=0, le=600, description="Seconds that a goal waits for the first frame.")


@dataclass
class _Take:
    """Filled by the worker thread."""

    timeout: float
    silent_at: float
    """On the steady clock: when the camera counts as lost."""
    recording: Recording = field(default_factory=Recording)
    error: Exception | None = None
    over: bool = False

    def add(self, pair: RgbdPair) -> None:
        first = self.recording.first
        self.over |= self.recording.ended or (first is not None and pair.time - first.time > self.timeout)
        if self.over:
            return
        try:
            frame = pair.frame()
        except FrameError as error:  # The next may be fine.
            self.error = error
            return
        try:
            self.recording.add(frame)
            self.error = None if self.recording.frames else FrameError("the frames have almost no depth")
            if self.recording.frames:
                self.silent_at = time.monotonic() + _SILENCE_SECONDS
        except Exception as error:
            self.over, self.error = True, error


class TaskLearner(ManagedNode[Settings]):
    def __init__(self) -> None:
        super().__init__("task_learner", Settings)
        self._worker: NewestWorker[RgbdPair] | None = None
        self._running, self._quiet_at, self._fitter = False, 0.0, ThreadPoolExecutor(1)
        self._lessons = self.create_publisher(Image, "constrained_task/lesson", LATCHED)
        serve_action(self, LearnConstrainedTask, "learn_constrained_task", self._execute)

    def load(self) -> None:
        settings = self.settings
        self._detector = make_detector(settings.detector)
        cell, self._base = load_cell(settings.cell), load_profile(settings.robot).base_link
        self._camera = TaskCamera(self, on_frame=self._offer)
        simulated = settings.camera == SIM and not settings.from_bag
        topics = (
            (bag_topics.STATIC_TOPIC, bag_topics.MOVING_TOPIC) if settings.from_bag else (STATIC_TOPIC, MOVING_TOPIC)
        )
        self._transforms = LiveTransforms(self, *(driver_name(topic, simulated) for topic in topics))
        self._fixed = cell_poses(cell)

    def unload(self) -> None:
        self._camera.close()
        self._transforms.close()

    @property
    def busy(self) -> bool:
        return self._running or time.monotonic() < self._quiet_at

    def health(self) -> Health:
        return self._camera.problem() or Health(OK, "watching a demonstration" if self._running else "ready to learn")

    def _offer(self, pair: RgbdPair) -> None:
        if self._worker is not None:
            with suppress(InputError):  # Learning needs no calibration.
                pose = self._transforms.locate(self._base, pair.header.frame_id, self._fixed, pair.time)
                pair = replace(pair, world_T_camera=pose)
            self._worker.offer(pair)

    async def _execute(self, handle: ServerGoalHandle) -> LearnConstrainedTask.Result:
        result = LearnConstrainedTask.Result(range=math.nan, radius=math.nan)
        try:
            path = self._checked(handle.request)
            self._running = True
            try:
                lesson = await self._learn(handle)
            finally:
                self._running, self._quiet_at = False, time.monotonic() + LINGER_SECONDS
            save_task(task := lesson.task, path, handle.request.overwrite)
            self._lessons.publish(image_message(draw_lesson(lesson), Header(frame_id=lesson.trail.closed.frame_id)))
            result.path, result.object, result.model = str(path), task.object.name, task.model.type
            result.range, result.radius = task.model.range, or_nan(task.model.radius)
            code, result.message = Code.SUCCESS, lesson.summary
        except Exception as error:  # Whatever happens, the goal must end.
            code, result.message = code_of(error), self.explain(error)
        end_goal(self, handle, code, result.message)
        result.code = code.value
        return result

    def _checked(self, goal: LearnConstrainedTask.Goal) -> Path:
        if not self.active:
            raise SkillError(Code.NOT_READY, self.failure or "the node is not active; configure and activate it")
        if self._running:
            raise SkillError(Code.BUSY, "another demonstration is being watched; cancel it or wait for it")
        if not 0 < goal.timeout <= MAX_SECONDS:
            raise InputError(f"timeout must be above 0 and at most {MAX_SECONDS:g} seconds")
        require_new(path := task_path(goal.task, tasks_dir(self.settings.tasks)), goal.overwrite, SUFFIXES)
        return path

    async def _learn(self, handle: ServerGoalHandle) -> Lesson:
        take = _Take(handle.request.timeout, time.monotonic() + self.settings.camera_timeout)
        with closing(NewestWorker(take.add)) as self._worker:
            try:
                self._camera.begin()
                await self._watch(handle, take)
            finally:
                self._camera.end()
                self._worker = None
        recording = take.recording
        fitting = self._fitter.submit(learn, recording, self._detector, handle.request.task)
        while not fitting.done():
            await self._report_progress(handle, "fitting", recording)
        return fitting.result()

    async def _watch(self, handle: ServerGoalHandle, take: _Take) -> None:
        recording = take.recording
        while not take.over:
            if time.monotonic() > take.silent_at:
                if recording.frames and self.settings.from_bag:
                    return
                problem = self._camera.problem()
                cause = take.error or (problem.message if problem else "no RGB-D frame arrives")
                raise SkillError(Code.CAMERA_LOST, str(cause))
            await self._report_progress(handle, "watching" if recording.frames else "waiting", recording)
        if take.error is None and recording.stirring:
            raise SkillError(Code.TIMEOUT, f"things still moved after {take.timeout:g} s; give a longer timeout")
        if take.error is not None:
            raise SkillError(Code.CAMERA_LOST, str(take.error)) if isinstance(take.error, InputError) else take.error

    async def _report_progress(self, handle: ServerGoalHandle, phase: str, recording: Recording) -> None:
        if handle.is_cancel_requested or not self.active:
            raise SkillError(Code.CANCELLED, "cancelled; nothing was saved")
        feedback = LearnConstrainedTask.Feedback(phase=phase, frames=recording.frames, markers=list(recording.newest))
        handle.publish_feedback(feedback)
        await self.until(lambda: False, _FEEDBACK_PERIOD)


def main() -> int:
    return run_node(TaskLearner)


if __name__ == "__main__":
    sys.exit(main())
