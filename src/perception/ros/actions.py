"""What every action server shares."""

from collections.abc import Callable, Coroutine
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle

from perception.ros.node import ManagedNode
from perception_core.errors import InputError
from perception_core.outcome import Code

LINGER_SECONDS = 0.3
"""A node that is shutting down stays this long after a goal, so that its result gets out."""


def serve_action(
    node: ManagedNode[Any], kind: Any, name: str, execute: Callable[[ServerGoalHandle], Coroutine[Any, Any, Any]]
) -> None:
    """Accepts every goal, because a rejection in ROS cannot carry a reason: a bad one ends at once with a code."""
    ActionServer(node, kind, name, execute, cancel_callback=lambda _: CancelResponse.ACCEPT)


def code_of(error: Exception) -> Code:
    code = Code.INVALID_GOAL if isinstance(error, InputError) else getattr(error, "code", None)
    return code if isinstance(code, Code) else Code.INTERNAL_ERROR


def end_goal(node: ManagedNode[Any], handle: ServerGoalHandle, code: Code, message: str) -> None:
    node.get_logger().info(f"{code}: {message}")
    if code == Code.SUCCESS:
        handle.succeed()
    elif code == Code.CANCELLED and handle.is_cancel_requested:
        handle.canceled()
    else:
        handle.abort()
