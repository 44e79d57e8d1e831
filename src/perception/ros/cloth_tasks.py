"""The server of /cloth/follow_task. Nothing moves, so any number of goals may run at once."""

import math
import time
from collections import deque
from typing import Any

from perception_interfaces.action import FollowClothTask
from rclpy.action.server import ServerGoalHandle

from perception.ros.actions import LINGER_SECONDS, code_of, end_goal, serve_action
from perception.ros.camera_node import CameraNode
from perception.ros.convert import NANOSECONDS
from perception_core.cloth.task import TaskFollower, task_states
from perception_core.errors import InputError
from perception_core.outcome import Code, SkillError

_FEEDBACK_PERIOD = 0.5
_FIRST_FRAME_SECONDS = 5.0

_Inbox = deque[tuple[str, float]]


class ClothTaskServer:
    def __init__(self, node: CameraNode[Any]) -> None:
        self._node = node
        self._inboxes: dict[int, _Inbox] = {}
        self._quiet_at = 0.0
        serve_action(node, FollowClothTask, "cloth/follow_task", self._execute)

    @property
    def busy(self) -> bool:
        return bool(self._inboxes) or time.monotonic() < self._quiet_at

    def offer(self, state: str) -> None:
        """May be called from any thread. States are timed on the ROS clock, so that a bag may play at any rate."""
        for inbox in list(self._inboxes.values()):
            inbox.append((state, self._node.get_clock().now().nanoseconds / NANOSECONDS))

    async def _execute(self, handle: ServerGoalHandle) -> FollowClothTask.Result:
        goal, follower = handle.request, TaskFollower(())
        try:
            follower = TaskFollower(task_states(goal.scenario, goal.states), goal.patience)
            if not 0 < goal.timeout < math.inf:
                raise InputError(f"timeout must be more than 0 seconds, not {goal.timeout:g}")
            if not self._node.active:
                raise SkillError(Code.NOT_READY, self._node.failure or "the cloth monitor is not active")
            await self._follow(handle, follower, self._inboxes.setdefault(id(handle), deque()))
            code, message = Code.SUCCESS, f"the cloth went through {', '.join(follower.states)}"
        except Exception as error:  # Whatever happens, the goal must end.
            code, message = code_of(error), self._node.explain(error)
        # Not for a refused goal: a client that keeps trying would keep the node from exiting.
        if self._inboxes.pop(id(handle), None) is not None:
            self._quiet_at = time.monotonic() + LINGER_SECONDS
        end_goal(self._node, handle, code, message)
        reached = list(follower.states[: follower.reached])
        return FollowClothTask.Result(code=code.value, message=message, reached=reached, state=follower.seen)

    async def _follow(self, handle: ServerGoalHandle, follower: TaskFollower, inbox: _Inbox) -> None:
        node, began = self._node, time.monotonic()
        lost_at = began + max(_FIRST_FRAME_SECONDS, node.settings.stale_seconds)
        told, told_at = None, began
        while not follower.done:
            if handle.is_cancel_requested or not node.active:
                raise SkillError(Code.CANCELLED, f"cancelled {follower.place}")
            if inbox:
                follower.update(*inbox.popleft())
                lost_at = time.monotonic() + node.settings.stale_seconds
            elif time.monotonic() > began + handle.request.timeout:
                raise SkillError(Code.TIMEOUT, f"{handle.request.timeout:g} s passed {follower.place}")
            elif time.monotonic() > lost_at:
                raise SkillError(Code.CAMERA_LOST, f"no usable frame from {node.image_topic} {follower.place}")
            else:
                await node.until(lambda: bool(inbox), 0.02)
            if told != (follower.seen, follower.reached) or time.monotonic() > told_at + _FEEDBACK_PERIOD:
                told, told_at = (follower.seen, follower.reached), time.monotonic()
                handle.publish_feedback(_feedback(follower))


def _feedback(follower: TaskFollower) -> FollowClothTask.Feedback:
    reached, total = follower.reached, len(follower.states)
    return FollowClothTask.Feedback(
        state=follower.seen, expected=follower.expected, reached=reached, total=total, progress=reached / total
    )
