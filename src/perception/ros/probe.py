"""A client that watches a graph from outside, as a user's own node would. Demos and tests use it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.action import ActionClient
from rclpy.action.client import ClientGoalHandle
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future

from perception_core.errors import PerceptionError

Found = TypeVar("Found")


@dataclass
class Goal:
    handle: ClientGoalHandle
    ended: Future
    feedback: list[Any] = field(default_factory=list)


class Probe:
    def __init__(self, check: Callable[[], None] = lambda: None) -> None:
        """`check` runs all through each wait, and may raise to end it."""
        self.check = check
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node("probe", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._clients: dict[str, ActionClient] = {}
        self.health: dict[str, DiagnosticStatus] = {}
        """Each node's latest diagnostics, by its full name."""
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._note_health, 50)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for client in self._clients.values():
            client.destroy()
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()

    def collect(self, kind: type, topic: str, keep: Callable[[Any], Any] = lambda message: message) -> list[Any]:
        """A list that gains `keep(message)` for each message that arrives during a wait."""
        received: list[Any] = []
        self.node.create_subscription(kind, topic, lambda message: received.append(keep(message)), 50)
        return received

    def wait_for(self, found: Callable[[], Found | None], what: str, seconds: float = 60.0) -> Found:
        deadline = time.monotonic() + seconds
        while not (result := found()):
            self.check()
            if time.monotonic() > deadline:
                states = "; ".join(f"{name}: {status.message}" for name, status in self.health.items())
                raise PerceptionError(f"waited {seconds:g} s in vain for {what} ({states or 'no node reports'})")
            self._executor.spin_once(timeout_sec=0.05)
        return result

    def result(self, future: Future, what: str, seconds: float = 60.0) -> Any:
        self.wait_for(future.done, what, seconds)
        return future.result()

    def send_goal(self, kind: type, name: str, goal: Any, on_feedback: Callable[[Any], None] | None = None) -> Goal:
        if name not in self._clients:
            self._clients[name] = ActionClient(self.node, kind, name)
        client, feedback = self._clients[name], []
        self.wait_for(client.server_is_ready, name)

        def receive(message: Any) -> None:
            feedback.append(message.feedback)
            if on_feedback is not None:
                on_feedback(message.feedback)

        handle = self.result(client.send_goal_async(goal, receive), f"{name} to answer")
        if not handle.accepted:
            raise PerceptionError(f"{name} rejected the goal")
        return Goal(handle, handle.get_result_async(), feedback)

    def _note_health(self, report: DiagnosticArray) -> None:
        self.health.update({status.name: status for status in report.status})
