"""Tell a Franka what its hand carries."""

from collections.abc import Callable
from typing import Any

from rclpy.task import Task

from perception.ros.arm.services import DriverServices
from perception.ros.node import ManagedNode
from perception_core.arm.driver_profile import PayloadProfile
from perception_core.arm.payload import Payload
from perception_core.outcome import Code, SkillError

_ANSWER_SECONDS = 5.0


class PayloadClient:
    """The robot refuses a load while a controller commands it. Without one, it holds its pose by itself."""

    def __init__(
        self, node: ManagedNode[Any], profile: PayloadProfile, simulated: bool, trip: Callable[[str], None]
    ) -> None:
        """`trip` latches the arm, so that its reset starts a controller that was left stopped."""
        self._node, self._profile, self._trip = node, profile, trip
        self._services = DriverServices(node, simulated, _ANSWER_SECONDS, Code.NOT_READY, "is the controller active?")
        self._task: Task | None = None

    def send(self, payload: Payload) -> None:
        self._task = self._node.executor.create_task(self._set, payload)

    def running(self) -> bool:
        """Raises SkillError, once, if the payload was not set."""
        if self._task is None or not self._task.done():
            return self._task is not None
        failure, self._task = self._task.result(), None
        if failure is not None:
            raise SkillError(Code.NOT_READY, f"the payload was not set: {failure}")
        return False

    def forget(self) -> None:
        if self._task is not None and self._task.done():
            self._task = None

    async def _set(self, payload: Payload) -> str | None:
        """Returns what went wrong: an exception would end the executor."""
        profile, services = self._profile, self._services
        try:
            from franka_msgs.srv import SetLoad  # Other robots run without this package.

            inertia = payload.inertia.flatten("F")
            request = SetLoad.Request(mass=payload.mass, center_of_mass=payload.centre, load_inertia=inertia)
            await self._stop_controllers()
            try:
                await services.call(SetLoad, profile.service, request, "success")
            finally:
                await self._start_controllers()
        except Exception as error:
            return self._node.explain(error)
        return None

    async def _stop_controllers(self) -> None:
        """Strictly, so that a controller which the operator had stopped is not started for them."""
        try:
            await self._services.stop_controllers(self._profile.controller_manager, self._profile.controllers, True)
        except SkillError as error:
            if error.code == Code.TIMEOUT:
                self._trip(f"the controller may have been left stopped: {error}")
            raise

    async def _start_controllers(self) -> None:
        try:
            await self._services.start_controllers(self._profile.controller_manager, self._profile.controllers)
        except SkillError as error:
            self._trip(f"the controller did not start again: {error}")
            raise
