"""An action server whose newest goal replaces the one before, as drivers' servers do."""

from collections.abc import Callable
from typing import Any

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.task import Future

from perception.ros.arm.names import driver_name
from perception.ros.node import ManagedNode
from perception_core.errors import InputError


class DriverAction:
    """`begin` starts the work for a goal, or raises InputError to reject it. `replaced` is the loser's result."""

    def __init__(
        self, node: ManagedNode[Any], kind: Any, name: str, begin: Callable[[Any], None], replaced: Any
    ) -> None:
        self._node, self._begin, self._replaced = node, begin, replaced
        self.handle: ServerGoalHandle | None = None
        self._ending = Future()
        self._server = ActionServer(
            node,
            kind,
            driver_name(name, simulated=True),
            self._execute,
            goal_callback=self._judge,
            handle_accepted_callback=self._accept,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )
        self._endings: dict[bytes, Future] = {}

    def close(self) -> None:
        self._server.destroy()

    def end(self, result: Any, succeeded: bool) -> None:
        if self.handle is not None:
            self.handle = None
            self._node.resolve(self._ending, (result, succeeded))

    def _judge(self, goal: Any) -> GoalResponse:
        try:
            if not self._node.active:
                raise InputError("the simulator is not active")
            self._begin(goal)
        except InputError as error:
            self._node.get_logger().error(f"goal rejected: {error}")
            return GoalResponse.REJECT
        return GoalResponse.ACCEPT

    def _accept(self, handle: ServerGoalHandle) -> None:
        self.end(self._replaced, succeeded=False)
        self.handle, self._ending = handle, Future()
        self._endings[bytes(handle.goal_id.uuid)] = self._ending
        handle.execute()

    async def _execute(self, handle: ServerGoalHandle) -> Any:
        result, succeeded = await self._endings.pop(bytes(handle.goal_id.uuid))
        if handle.is_cancel_requested:
            handle.canceled()
        elif succeeded:
            handle.succeed()
        else:
            handle.abort()
        return result
