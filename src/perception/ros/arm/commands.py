"""Goals for one of a driver's actions, of which only the newest matters."""

import time
from dataclasses import dataclass
from functools import partial
from typing import Any

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.action.client import ClientGoalHandle
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.task import Future

from perception_core.outcome import Code, SkillError

_ANSWER_SECONDS = 1.0
# A trajectory starts when it arrives. One sent again after a gap in the network would jerk the arm, so DDS drops it.
_GOAL_QOS = QoSProfile(depth=10, lifespan=Duration(seconds=0.25))


@dataclass
class _Sent:
    handle: ClientGoalHandle | None = None
    finished: bool = False
    unwanted: bool = False
    failure: str = ""


class Commands:
    """Its deadline is on the steady clock, so it holds when /clock stops. `code` is for what goes wrong."""

    def __init__(self, node: Node, kind: type, name: str, code: Code, likely_cause: str) -> None:
        """`likely_cause` is given when the driver fails a goal without a word."""
        self._likely_cause = likely_cause
        self.name: str = node.resolve_topic_name(name)
        self._client, self._code = ActionClient(node, kind, name, goal_service_qos_profile=_GOAL_QOS), code
        self._newest = _Sent(finished=True)
        self._unanswered_since: float | None = None

    def close(self) -> None:
        self._client.destroy()

    def ready(self) -> bool:
        return bool(self._client.server_is_ready())

    def send(self, goal: Any) -> None:
        if not self.ready():
            raise SkillError(self._code, f"nothing serves {self.name}; is the driver running?")
        # A goal that replaces an unanswered one inherits its deadline, or frequent goals would hide a dead server.
        self._newest, self._unanswered_since = _Sent(), self._unanswered_since or time.monotonic()
        self._client.send_goal_async(goal).add_done_callback(partial(self._answered, self._newest))

    def running(self) -> bool:
        failure = self._newest.failure
        if self._unanswered_since is not None and time.monotonic() - self._unanswered_since > _ANSWER_SECONDS:
            failure = "does not answer"
        elif not self._newest.finished and not self.ready():
            failure = "has vanished"
        if failure:
            raise SkillError(self._code, f"{self.name} {failure}")
        return not self._newest.finished

    def cancel(self) -> None:
        """Also a goal that has no answer yet: it is cancelled as soon as it has."""
        sent = self._newest
        if not sent.finished and not sent.unwanted:
            sent.unwanted = True
            if sent.handle is not None:
                sent.handle.cancel_goal_async()

    def forget(self) -> None:
        """Before a new skill, which must not inherit the last one's fault."""
        self._newest, self._unanswered_since = _Sent(finished=True), None

    def _answered(self, sent: _Sent, answer: Future) -> None:
        self._unanswered_since, handle = None, answer.result()
        if not handle.accepted:
            sent.failure = "rejected a goal; is the controller active? Its log has the reason"
            return
        sent.handle = handle
        handle.get_result_async().add_done_callback(partial(_ended, sent, self._likely_cause))
        if sent.unwanted:
            handle.cancel_goal_async()


def _ended(sent: _Sent, likely_cause: str, ending: Future) -> None:
    status, result = ending.result().status, ending.result().result
    sent.finished = True
    # The status comes first: a cancelled trajectory has error code 0.
    if (
        status != GoalStatus.STATUS_SUCCEEDED
        or getattr(result, "error_code", 0)
        or not getattr(result, "success", True)
    ):
        reason = getattr(result, "error_string", "") or getattr(result, "error", "")
        sent.failure = f"ended the goal early: {reason or likely_cause}"
