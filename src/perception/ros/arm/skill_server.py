"""The ROS runner: an action server that runs a skill through the supervisor."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from rclpy.action.server import ServerGoalHandle
from rclpy.task import Future

from perception.ros.actions import LINGER_SECONDS, code_of, end_goal, serve_action
from perception.ros.arm.node import ArmNode
from perception.ros.convert import trajectory_message
from perception_core.arm.gate import SafetyGate
from perception_core.arm.lockstep import TICK
from perception_core.arm.skill import Skill
from perception_core.arm.supervisor import Outcome, Supervisor
from perception_core.outcome import Code, SkillError

_FEEDBACK_PERIOD = 0.1


@dataclass(frozen=True)
class SkillAction:
    """What a node supplies to serve a skill. Its goal has `plan_only`; its result has `code` and `message`."""

    kind: Any
    name: str
    skill: Callable[[Any], Skill[Any, Any]]
    """From a goal. Raises SkillError or InputError for a bad one."""
    feedback: Callable[[Any], dict[str, Any]] = lambda phase: {"phase": phase or "waiting"}
    """The feedback message's fields, from the skill's feedback or, before it has any, from None."""
    conclude: Callable[[Any, Outcome, Any], dict[str, Any]] = lambda goal, outcome, feedback: {}
    """Called at the end. Returns any further fields of the result."""
    percept: Callable[[], Any] = lambda: None
    require_ready: Callable[[], None] = lambda: None
    """Raises SkillError while something else that the skill needs is absent."""


@dataclass
class _Run:
    handle: ServerGoalHandle
    supervisor: Supervisor[Any, Any]
    ready_by: float
    ended: Future = field(default_factory=Future)
    asked: bool = False
    granted: bool = False
    stopping: bool = False
    reported: float = 0.0


class SkillServer:
    def __init__(self, node: ArmNode[Any], action: SkillAction) -> None:
        self._node, self._action = node, action
        self._name = node.resolve_topic_name(action.name)
        self._run: _Run | None = None
        self._quiet_at = 0.0
        serve_action(node, action.kind, action.name, self._execute)
        self._timer = node.every(TICK, self._tick)
        self._timer.cancel()

    @property
    def running(self) -> bool:
        return self._run is not None

    @property
    def busy(self) -> bool:
        return self.running or time.monotonic() < self._quiet_at

    def stop(self) -> None:
        """End the running skill as a cancel would."""
        if self._run is not None:
            self._run.stopping = True

    async def _execute(self, handle: ServerGoalHandle) -> Any:
        node, goal, supervisor = self._node, handle.request, None
        try:
            node.require_free()
            # Every server of a name gets the goal, so one meant for a simulator would move a real arm too.
            if node.count_publishers(f"{self._name}/_action/status") > 1:
                raise SkillError(Code.NOT_READY, f"two nodes serve {self._name}; stop one, or give it a namespace")
            supervisor = Supervisor(self._action.skill(goal), SafetyGate(node.model), node.client, goal.plan_only)
        except Exception as error:
            outcome = self._failure(error)
        else:
            self._run = _Run(handle, supervisor, time.monotonic() + node.settings.driver_timeout)
            self._timer.reset()
            outcome = await self._run.ended
            node.client.claim.release()
            self._run, self._quiet_at = None, time.monotonic() + LINGER_SECONDS
        end_goal(node, handle, outcome.code, outcome.message)
        fields = self._action.conclude(goal, outcome, supervisor and supervisor.feedback)
        if supervisor and supervisor.plan:
            fields["plan"] = trajectory_message(supervisor.plan, node.model.arm.chain.names)
        return self._action.kind.Result(code=outcome.code.value, message=outcome.message, **fields)

    def _failure(self, error: Exception) -> Outcome:
        return Outcome(code_of(error), self._node.explain(error))

    def _tick(self) -> None:
        if (run := self._run) is None or run.ended.done():
            return
        try:
            outcome = self._advance(run)
        except Exception as error:  # Whatever happens, the goal must end.
            outcome = self._failure(error)
        if outcome is not None:
            self._timer.cancel()
            self._node.resolve(run.ended, outcome)

    def _advance(self, run: _Run) -> Outcome | None:
        client, cancelled = self._node.client, run.stopping or run.handle.is_cancel_requested
        if time.monotonic() > run.reported + _FEEDBACK_PERIOD:
            run.reported = time.monotonic()
            run.handle.publish_feedback(self._action.kind.Feedback(**self._action.feedback(run.supervisor.feedback)))
        if not run.granted:
            if cancelled:
                return Outcome(Code.CANCELLED, "cancelled before anything moved")
            if not (run.asked or self._ask_when_ready(run)) or not client.claim.granted():
                return None
            run.granted = True
            client.forget_commands()
        return run.supervisor.tick(client.begin_tick(), self._action.percept(), cancelled, self._node.worker)

    def _ask_when_ready(self, run: _Run) -> bool:
        client = self._node.client
        try:
            # A stopped driver may be silent; the supervisor names the stop.
            if not client.latch.reason:
                client.require_ready()
                self._action.require_ready()
        except SkillError:
            if time.monotonic() > run.ready_by:
                raise
            return False
        client.claim.ask()
        run.asked = True
        return True
