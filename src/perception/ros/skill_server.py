"""The ROS runner: an action server that runs one skill at a time through the supervisor."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol

from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.task import Future

from perception.ros.arm_client import ArmClient
from perception.ros.node import ManagedNode
from perception_core.arm.lockstep import TICK
from perception_core.arm.skill import Feedback, Percept
from perception_core.arm.supervisor import Outcome, Supervisor
from perception_core.outcome import Code, SkillError

_FEEDBACK_PERIOD = 0.1


class SkillAction(Protocol[Percept, Feedback]):
    """What a node supplies to serve a skill."""

    arm_client: ArmClient

    def supervise(self, goal: Any) -> Supervisor[Percept, Feedback]:
        """Raises SkillError for a bad goal."""

    def percept(self) -> Percept | None: ...

    def feedback_message(self, feedback: Feedback | None) -> Any:
        """`feedback` is None while waiting for the driver."""

    def result_message(self, outcome: Outcome, supervisor: Supervisor[Percept, Feedback] | None) -> Any: ...


@dataclass
class _Run(Generic[Percept, Feedback]):
    handle: ServerGoalHandle
    supervisor: Supervisor[Percept, Feedback]
    ready_by: float | None
    """None once the driver has been found."""
    ended: Future = field(default_factory=Future)
    stopping: bool = False
    reported: float = 0.0


class SkillServer(Generic[Percept, Feedback]):
    """Accepts every goal, because a rejection in ROS cannot carry a reason: a bad one ends at once with a code."""

    def __init__(
        self,
        node: ManagedNode[Any],
        action_type: type,
        name: str,
        action: SkillAction[Percept, Feedback],
        patience: Callable[[], float],
    ) -> None:
        """`patience` gives the seconds that a goal may wait for the driver."""
        self._node, self._action, self._patience = node, action, patience
        self._name = node.resolve_topic_name(name)
        self._run: _Run[Percept, Feedback] | None = None
        self._quiet_at = 0.0
        ActionServer(node, action_type, name, self._execute, cancel_callback=lambda _: CancelResponse.ACCEPT)
        self._timer = node.every(TICK, self._tick)
        self._timer.cancel()

    @property
    def busy(self) -> bool:
        return self._run is not None or time.monotonic() < self._quiet_at

    def stop(self) -> None:
        """End the running skill as a cancel would."""
        if self._run is not None:
            self._run.stopping = True

    async def _execute(self, handle: ServerGoalHandle) -> Any:
        supervisor = None
        try:
            self._require_free()
            supervisor = self._action.supervise(handle.request)
        except SkillError as error:
            outcome = Outcome(error.code, str(error))
        else:
            self._action.arm_client.forget_motion()
            self._run = _Run(handle, supervisor, time.monotonic() + self._patience())
            self._timer.reset()
            outcome = await self._run.ended
            # A node that is shutting down lingers a moment, so that the result gets out.
            self._run, self._quiet_at = None, time.monotonic() + 0.3
        self._node.get_logger().info(f"{outcome.code}: {outcome.message}")
        if outcome.code == Code.SUCCESS:
            handle.succeed()
        elif outcome.code == Code.CANCELLED and handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        return self._action.result_message(outcome, supervisor)

    def _require_free(self) -> None:
        if not self._node.active:
            raise SkillError(Code.NOT_READY, self._node.failure or "the node is not active; configure and activate it")
        if self._run is not None:
            raise SkillError(Code.BUSY, "another goal is running; cancel it or wait for it")
        # Every server of a name gets the goal, so one meant for a simulator would move a real arm too.
        if self._node.count_publishers(f"{self._name}/_action/status") > 1:
            raise SkillError(Code.NOT_READY, f"two nodes serve {self._name}; stop one, or give it a namespace")

    def _tick(self) -> None:
        if (run := self._run) is None or run.ended.done():
            return
        try:
            outcome = self._advance(run)
        except Exception as error:  # The goal must end, and the last trajectory sent ends at rest.
            outcome = Outcome(Code.INTERNAL_ERROR, self._node.explain(error))
        if outcome is not None:
            self._timer.cancel()
            self._node.resolve(run.ended, outcome)

    def _advance(self, run: _Run[Percept, Feedback]) -> Outcome | None:
        cancelled = run.stopping or run.handle.is_cancel_requested
        if time.monotonic() > run.reported + _FEEDBACK_PERIOD:
            run.reported = time.monotonic()
            run.handle.publish_feedback(self._action.feedback_message(run.supervisor.feedback))
        if run.ready_by is not None:
            if cancelled:
                return Outcome(Code.CANCELLED, "cancelled before anything moved")
            try:
                self._action.arm_client.require_ready()
            except SkillError as error:
                return Outcome(error.code, str(error)) if time.monotonic() > run.ready_by else None
            if not self._node.now():
                # Simulated time has not begun, so no stamp can be judged yet.
                return Outcome(Code.NOT_READY, "nothing publishes /clock") if time.monotonic() > run.ready_by else None
            run.ready_by = None
        return run.supervisor.tick(self._node.now(), self._action.percept(), cancelled)
