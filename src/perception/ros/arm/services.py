"""Calls to a driver's services, which never block the node and never wait for ever."""

from collections.abc import Sequence
from typing import Any

from controller_manager_msgs.srv import SwitchController

from perception.ros.arm.names import driver_name
from perception.ros.node import ManagedNode
from perception_core.outcome import Code, SkillError


class DriverServices:
    def __init__(self, node: ManagedNode[Any], simulated: bool, seconds: float, code: Code, likely_cause: str) -> None:
        """`code` and `likely_cause` are for a refusal."""
        self._node, self._simulated, self._seconds = node, simulated, seconds
        self._code, self._likely_cause = code, likely_cause

    async def call(self, kind: type, name: str, request: Any, verdict: str | None) -> None:
        """`verdict` is the response's field that must be true. Raises SkillError."""
        client = self._node.create_client(kind, driver_name(name, self._simulated))
        try:
            if not await self._node.until(client.service_is_ready, self._seconds):
                raise SkillError(Code.NOT_READY, f"nothing serves {client.service_name}")
            response = client.call_async(request)
            if not await self._node.until(response.done, self._seconds):
                raise SkillError(Code.TIMEOUT, f"{client.service_name} did not answer")
            if verdict and not getattr(response.result(), verdict):
                reason = getattr(response.result(), "error", "") or self._likely_cause
                raise SkillError(self._code, f"{client.service_name} refused; {reason}")
        finally:
            self._node.destroy_client(client)

    async def stop_controllers(self, manager: str, controllers: Sequence[str], were_active: bool) -> None:
        """Unless they `were_active`, it is no failure if they are stopped already."""
        strictness = SwitchController.Request.STRICT if were_active else SwitchController.Request.BEST_EFFORT
        request = SwitchController.Request(deactivate_controllers=controllers, strictness=strictness)
        await self.call(SwitchController, f"{manager}/switch_controller", request, "ok" if were_active else None)

    async def start_controllers(self, manager: str, controllers: Sequence[str]) -> None:
        # Best effort would answer ok for a controller that stayed inactive.
        request = SwitchController.Request(activate_controllers=controllers, strictness=SwitchController.Request.STRICT)
        await self.call(SwitchController, f"{manager}/switch_controller", request, "ok")
